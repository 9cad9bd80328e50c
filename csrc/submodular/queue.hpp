// The priority queue of candidates: the highest key first, then the lowest position.
#pragma once

#include "common/vector.hpp"

namespace pyminer::submodular {

class Queue {
 public:
  struct Entry {
    double key;
    int32_t candidate;
  };

  Queue() = default;
  explicit Queue(Vector<Entry> entries) : heap_(std::move(entries)) {
    for (size_t at = heap_.size() / 2; at-- > 0;) sink(at, heap_[at]);
  }

  bool empty() const { return heap_.empty(); }
  const Entry& top() const { return heap_[0]; }
  void replace_top(Entry entry) { sink(0, entry); }

  int32_t pop() {
    const int32_t candidate = top().candidate;
    const Entry last = heap_.back();
    heap_.pop_back();
    if (!empty()) replace_top(last);
    return candidate;
  }

  void push(Entry entry) {
    heap_.push_back(entry);
    rise(heap_.size() - 1, 0, entry);
  }

  // Without branches: which of two children goes first is a coin toss to the processor.
  static bool precedes(const Entry& a, const Entry& b) {
    return (a.key > b.key) | ((a.key == b.key) & (a.candidate < b.candidate));
  }

 private:
  // A renewed entry tends to belong low, so the hole goes to a leaf first.
  void sink(size_t root, Entry entry) {
    size_t hole = root;
    for (size_t child; (child = 2 * hole + 1) < heap_.size(); hole = child) {
      if (child + 1 < heap_.size()) child += precedes(heap_[child + 1], heap_[child]);
      heap_[hole] = heap_[child];
    }
    rise(hole, root, entry);
  }

  void rise(size_t hole, size_t root, Entry entry) {
    for (size_t parent; hole > root && precedes(entry, heap_[parent = (hole - 1) / 2]);) {
      heap_[hole] = heap_[parent];
      hole = parent;
    }
    heap_[hole] = entry;
  }

  Vector<Entry> heap_;
};

}  // namespace pyminer::submodular

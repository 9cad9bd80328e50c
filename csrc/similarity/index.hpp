// The banding core that every metric shares.
//
// A metric gives each item a key in each band, says which keys a query must look up, and measures
// distances. The core gathers the rows under those keys, has each one measured once, and keeps
// those within the radius. An index without bands is scanned. An index never changes, and refers
// to the items it was built on.
#pragma once

#include <memory>

#include "similarity/bands.hpp"
#include "similarity/items.hpp"

namespace pyminer::similarity {

struct Match {
  double distance;
  int32_t row;

  auto operator<=>(const Match&) const = default;
};

struct Probe {
  int32_t band;
  uint32_t key;
};

// A metric's work on one query at a time, for one thread.
class Matcher {
 public:
  virtual ~Matcher() = default;
  // Throws if the query does not suit the index. Returns false if it can match nothing.
  virtual bool aim(Item query) = 0;
  virtual void add_probes(Vector<Probe>& probes) = 0;
  virtual void add_matches(span<const int32_t> rows, Vector<Match>& matches) = 0;
};

class Index {
 public:
  explicit Index(Items items);
  virtual ~Index() = default;
  virtual std::unique_ptr<Matcher> matcher() const = 0;

  // Drops some of the candidates that match none of the rows, in time linear in both.
  virtual void drop_hopeless(span<const int32_t>, Vector<int32_t>&, Monitor&) const {}

  // Builds the bands from keys laid out as n_bands x items.size().
  void build(span<const uint32_t> keys, int n_bands, Monitor& monitor);
  void require_memory(int n_bands, Monitor& monitor) const;

  const Items items;
  std::vector<Band> bands;
  span<const uint32_t> known_keys;  // if given, items need no signing to find their neighbours
  int n_spare_bands = 0;            // any this many can be left out, so the fullest ones are
};

// One thread's searches. If `is_open` is given, only the rows that it marks can match.
class Search {
 public:
  Search(const Index& index, span<const uint8_t> is_open, Monitor* monitor = nullptr);

  // The k nearest matches, by distance and then by row. They last until the next call.
  span<const Match> nearest(Item query, int64_t k);
  // An item's matches among the later rows, in no order.
  span<const Match> after(int32_t row);

  // The steps of those, for callers that choose the rows to measure.
  bool aim(Item query);
  span<const Probe> probes(int32_t own_row = -1);
  span<const int32_t> candidates(int32_t after);
  void measure(span<const int32_t> rows, int64_t k = INT64_MAX);
  void scan(int64_t begin, int64_t end, int64_t k);
  span<const Match> sorted(int64_t k);
  span<const Match> matches() const { return matches_; }

 private:
  bool is_open(int32_t row) const { return is_open_.empty() || is_open_[row]; }
  void drop_fullest_bands();

  const Index& index_;
  span<const uint8_t> is_open_;
  Monitor* monitor_;
  std::unique_ptr<Matcher> matcher_;
  Vector<Probe> probes_;
  Vector<int32_t> rows_;
  Vector<uint64_t> seen_;
  Vector<std::pair<int64_t, int32_t>> loads_;
  Vector<Match> matches_;
};

std::vector<Padded<Search>> searches_for(const Index& index, span<const uint8_t> is_open,
                                         Monitor& monitor);

}  // namespace pyminer::similarity

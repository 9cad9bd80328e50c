// What the order-free sketches share: a grid of cells that starts as zeros, and that depends on
// which items were added, but not on their order. So threads and machines each fill a grid of their
// own, and merging those gives the very cells that one pass would.
#pragma once

#include "streams/items.hpp"

namespace pyminer::streams {

// A view of cells that a NumPy array owns. They start on a cache line.
struct Grid {
  void* cells;
  int64_t n_rows, n_columns;
  int64_t n_probes;  // the places that an item touches

  template <class Cell>
  span<Cell> as() const {
    return {static_cast<Cell*>(cells), static_cast<size_t>(n_rows * n_columns)};
  }
};

// One kind of sketch.
struct Method {
  int64_t cell_bytes;
  bool (*allows)(const Grid&);  // whether the other functions are safe on a grid of this shape
  void (*add)(const Grid&, Hashes, const int64_t* counts);  // no counts means once each
  void (*merge)(const Grid& into, const Grid& from);
  // For sketches that answer about single items. It writes one answer for each hash.
  int64_t answer_bytes = 0;
  void (*query)(const Grid&, Hashes, void* answers) = nullptr;
  // For sketches too large to copy: adds to the rows in [first_row, end_row) alone, once each.
  void (*add_to_rows)(const Grid&, Hashes, int64_t first_row, int64_t end_row) = nullptr;
};

// Adds the items on a thread for each of the equally shaped grids. Returns how many were missing,
// and the sum of the counts of the others.
struct Added {
  int64_t n_items = 0, n_missing = 0;
};
Added add_items(const Method& method, const std::vector<Grid>& grids, const Items& items);
// The same on one grid, of which each thread gets some rows. It needs add_to_rows.
Added add_items_by_rows(const Method& method, const Grid& grid, const Items& items, int n_threads);

// A missing item is answered with zeros.
void query_items(const Method& method, const Grid& grid, const Items& items, int n_threads,
                 void* answers);

template <class Cell, class Combine>
void merge_cells(const Grid& into, const Grid& from) {
  const span<Cell> ours = into.as<Cell>(), theirs = from.as<Cell>();
  for (size_t at = 0; at < ours.size(); ++at) ours[at] = Combine{}(ours[at], theirs[at]);
}

// Turns the hash for one probe into that for the next. Its high bits are the ones to use.
inline uint64_t next_probe(uint64_t hash) { return hash * 0xd1342543de82ef95; }

}  // namespace pyminer::streams

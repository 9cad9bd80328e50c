// Rows of different lengths, laid out as in Arrow lists and CSR matrices: row r is
// values[offsets[r] : offsets[r + 1]]. Sets, adjacency lists and strings all take this form.
#pragma once

#include <stdexcept>
#include <string_view>

#include "common/vector.hpp"

namespace pyminer {

template <class T>
struct RaggedView {
  span<const int64_t> offsets;
  span<const T> values;

  int64_t size() const { return std::ssize(offsets) - 1; }
  int64_t length(int64_t row) const { return offsets[row + 1] - offsets[row]; }
  span<const T> operator[](int64_t row) const {
    return {values.data() + offsets[row], static_cast<size_t>(length(row))};
  }
};

template <class T>
struct Ragged {
  Vector<int64_t> offsets{0};
  Vector<T> values;

  int64_t size() const { return std::ssize(offsets) - 1; }
  void end_row() { offsets.push_back(std::ssize(values)); }
  template <class Row>
  void push_back(const Row& row) {
    append(values, row);
    end_row();
  }
  void extend(const Ragged& rows) {
    for (int64_t row = 1; row <= rows.size(); ++row)
      offsets.push_back(rows.offsets[row] + values.size());
    append(values, rows.values);
  }
  RaggedView<T> view() const { return {offsets, values}; }
  operator RaggedView<T>() const { return view(); }
  span<const T> operator[](int64_t row) const { return view()[row]; }
};

using SetsView = RaggedView<int32_t>;
using Sets = Ragged<int32_t>;
using StringsView = RaggedView<uint8_t>;
using Strings = Ragged<uint8_t>;

inline std::string_view as_text(span<const uint8_t> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// The checks at the boundary. They throw std::invalid_argument.
void check_offsets(span<const int64_t> offsets, int64_t n_values);
void check_indices(span<const int32_t> indices, int64_t bound);

inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

// Row c of the result lists, in ascending order, the rows that hold c.
Sets transpose(SetsView rows, int64_t n_columns);

}  // namespace pyminer

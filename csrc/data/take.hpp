// Picks values and rows by their numbers, on all threads. The numbers are checked.
#pragma once

#include "common/monitor.hpp"
#include "common/sparse.hpp"

namespace pyminer::data {

Vector<int64_t> take(span<const int64_t> values, span<const int32_t> indices, Monitor& monitor);

template <class T, class Index>
Ragged<T> take_rows(RaggedView<T> rows, span<const Index> indices, Monitor& monitor);

}  // namespace pyminer::data

// Puts the events of cascades in order, in linear time: by cascade, then by time, then as given.
// Of a node's repeats in a cascade, only the first stays.
#pragma once

#include "common/monitor.hpp"

namespace pyminer::submodular {

// Returns the numbers of those events.
Vector<int32_t> first_visits(span<const int32_t> cascades, span<const int32_t> nodes,
                             span<const double> times, int64_t n_cascades, int64_t n_nodes,
                             Monitor& monitor);

}  // namespace pyminer::submodular

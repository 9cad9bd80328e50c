#include "ads/matching.hpp"

#include "python/binding.hpp"

using namespace pyminer;

PYBIND11_MODULE(matching, module) {
  module.def("max_matching", monitored(ads::max_matching));
  module.def("online_matching", monitored(ads::online_matching));
  module.def("first_seen", monitored(ads::first_seen));
}

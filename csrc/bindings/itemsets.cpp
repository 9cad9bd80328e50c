#include "itemsets/apriori.hpp"
#include "itemsets/eclat.hpp"
#include "itemsets/order.hpp"
#include "itemsets/pairs.hpp"
#include "itemsets/pcy.hpp"
#include "itemsets/ranking.hpp"
#include "itemsets/rules.hpp"
#include "itemsets/set_index.hpp"
#include "python/binding.hpp"

using namespace pyminer;
using namespace pyminer::itemsets;

namespace {

using Counts = span<const int64_t>;
using Words = span<const uint32_t>;
using Range = std::tuple<int64_t, int64_t, int64_t>;

py::tuple to_python(Itemsets found) {
  return py::make_tuple(std::move(found.sets), std::move(found.counts));
}

py::tuple to_python(Triples found) {
  return py::make_tuple(std::move(found.pairs), std::move(found.counts));
}

PairRange to_range(Range range) { return {get<0>(range), get<1>(range), get<2>(range)}; }

Kind to_kind(std::string_view name) {
  return name == "closed" ? Kind::kClosed : name == "maximal" ? Kind::kMaximal : Kind::kAll;
}

// An index that outlives the call, and so has its own copy of the sets.
struct StandingIndex {
  StandingIndex(SetsView view, Monitor& monitor)
      : sets{{view.offsets.begin(), view.offsets.end()}, {view.values.begin(), view.values.end()}},
        index(sets, monitor) {}
  const Sets sets;
  const SetIndex index;
};

template <class Count>
void define_triangle(py::module_& module) {
  module.def("count_triangle", [](SetsView baskets, Range range, span<Count> triangle) {
    run([&](Monitor& monitor) { count_triangle(baskets, to_range(range), triangle, monitor); });
  });
  module.def("frequent_in_triangle",
             [](span<const Count> triangle, Range range, int64_t min_count) {
               return to_python(run([&](Monitor& monitor) {
                 return frequent_in_triangle(triangle, to_range(range), min_count, monitor);
               }));
             });
}

}  // namespace

PYBIND11_MODULE(itemsets, module) {
  module.def("count_items", monitored(count_items));
  module.def("renumber", monitored(renumber));

  define_triangle<uint32_t>(module);
  define_triangle<uint64_t>(module);
  module.def("count_triples", [](SetsView baskets, Range range, Words hashes, Words bitmap) {
    return to_python(run([&](Monitor& monitor) {
      return count_triples(baskets, to_range(range), {hashes, bitmap}, monitor);
    }));
  });
  module.def(
      "merge_triples", [](Counts pairs, Counts counts, Counts more_pairs, Counts more_counts) {
        return to_python(
            run([&](Monitor&) { return merge_triples(pairs, counts, more_pairs, more_counts); }));
      });
  module.def("count_buckets", monitored(count_buckets));
  module.def("count_passing", [](Words hashes, Words bitmap) {
    return run([&](Monitor& monitor) { return count_passing({hashes, bitmap}, monitor); });
  });

  module.def("next_candidates", monitored(next_candidates));
  module.def("count_candidates", monitored(count_candidates));
  module.def("match_candidates", monitored(match_candidates));

  module.def("eclat", [](SetsView baskets, span<const int32_t> codes, int64_t min_count,
                         int64_t max_len, std::string_view kind, int64_t most_sets) {
    const EclatOptions options{min_count, max_len, to_kind(kind), most_sets};
    return to_python(
        run([&](Monitor& monitor) { return eclat(baskets, codes, options, monitor); }));
  });
  module.def("in_order", [](SetsView sets, Counts counts) {
    check_ranked(sets, INT32_MAX);
    return to_python(run([&](Monitor& monitor) { return in_order(sets, counts, monitor); }));
  });
  module.def("mark_kind", [](SetsView sets, Counts counts, std::string_view kind) {
    return run([&](Monitor& monitor) { return mark_kind(sets, counts, to_kind(kind), monitor); });
  });
  py::class_<StandingIndex>(module, "SetIndex")
      .def(py::init([](SetsView sets) {
        return run(
            [&](Monitor& monitor) { return std::make_unique<StandingIndex>(sets, monitor); });
      }))
      .def("find", [](const StandingIndex& standing, SetsView queries) {
        return run([&](Monitor& monitor) { return standing.index.find(queries, monitor); });
      });

  module.def("find_rules", [](SetsView sets, Counts counts, int64_t n_baskets,
                              double min_confidence, double min_lift, int64_t max_consequent,
                              span<const uint8_t> may_follow, bool prune) {
    const RuleOptions options{n_baskets,      min_confidence, min_lift,
                              max_consequent, may_follow,     prune};
    Rules rules = run([&](Monitor& monitor) { return find_rules(sets, counts, options, monitor); });
    return py::make_tuple(std::move(rules.antecedents), std::move(rules.consequents),
                          std::move(rules.unions));
  });
  module.def("measure_rules", [](Counts counts, Counts antecedents, Counts consequents,
                                 Counts unions, int64_t n_baskets) {
    auto [count, support, confidence, lift, leverage, conviction, interest] =
        run([&](Monitor& monitor) {
          return measure_rules(counts, antecedents, consequents, unions, n_baskets, monitor);
        });
    return py::make_tuple(std::move(count), std::move(support), std::move(confidence),
                          std::move(lift), std::move(leverage), std::move(conviction),
                          std::move(interest));
  });
}

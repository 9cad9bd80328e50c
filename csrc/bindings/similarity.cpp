#include "python/binding.hpp"
#include "python/result_keeps.hpp"
#include "similarity/duplicates.hpp"
#include "similarity/edit.hpp"
#include "similarity/hamming.hpp"
#include "similarity/jaccard.hpp"
#include "similarity/join.hpp"
#include "similarity/minhash.hpp"
#include "similarity/shingles.hpp"
#include "similarity/vectors.hpp"

using namespace pyminer;
using namespace pyminer::similarity;

// Items from a tuple (offsets, values, places).
template <>
struct pybind11::detail::type_caster<Items> {
  PYBIND11_TYPE_CASTER(Items, const_name("Items"));

  bool load(handle source, bool) {
    if (!(load_as<int64_t>(source) || load_as<float>(source) || load_as<double>(source) ||
          load_as<int32_t>(source))) {
      return false;
    }
    make_caster<std::span<const int32_t>> places;
    if (len(source) != 3 || !places.load(PyTuple_GET_ITEM(source.ptr(), 2), false)) return false;
    value.places = cast_op<std::span<const int32_t>>(places);
    check_indices(value.places, value.offsets.size() - 1);
    return true;
  }

  template <class T>
  bool load_as(handle source) {
    make_caster<RaggedView<T>> caster;
    if (!caster.load(source, false)) return false;
    const auto rows = cast_op<RaggedView<T>>(caster);
    value = {rows.offsets, reinterpret_cast<const char*>(rows.values.data()), sizeof(T), {}};
    return true;
  }
};

namespace {

using Marks = span<const uint8_t>;
using Rows = span<const int32_t>;

py::tuple to_python(Pairs pairs) {
  return py::make_tuple(std::move(pairs.queries), std::move(pairs.rows),
                        std::move(pairs.distances));
}

py::tuple to_python(Groups groups) {
  return py::make_tuple(std::move(groups.leaders), std::move(groups.links),
                        std::move(groups.distances));
}

}  // namespace

PYBIND11_MODULE(similarity, module) {
  module.def("find_pages", monitored(find_pages));
  module.def("shingle", [](StringsView texts, int64_t k, bool words, bool lowercase,
                           Rows first_rows, RaggedView<uint32_t> forms) {
    const TextOptions options{words, lowercase, {first_rows, forms}};
    return run([&](Monitor& monitor) { return shingle(texts, k, options, monitor); });
  });
  module.def("spell", [](span<const uint8_t> text, bool words, bool lowercase, Rows first_rows,
                         RaggedView<uint32_t> forms) {
    const TextOptions options{words, lowercase, {first_rows, forms}};
    options.alphabet.check();
    Tokenizer tokenizer(options);
    tokenizer.read(text);
    return tokenizer.spell();
  });
  module.def("hash_strings", monitored(hash_strings));
  module.def("distinct_tokens", monitored(distinct_tokens));
  module.def("signatures", monitored(signatures));
  module.def("band_keys", monitored(band_keys));
  module.def("largest_magnitude", monitored(largest_magnitude<float>));
  module.def("largest_magnitude", monitored(largest_magnitude<double>));

  py::class_<Index>(module, "Index")
      .def("address", [](const Index& index) { return reinterpret_cast<uintptr_t>(&index); })
      .def("search",
           [](const Index& index, Items queries, Marks is_open, int64_t k) {
             return to_python(run(
                 [&](Monitor& monitor) { return search(index, queries, is_open, k, monitor); }));
           })
      .def("join",
           [](const Index& index) {
             return to_python(run([&](Monitor& monitor) { return join(index, monitor); }));
           })
      .def("keep_first",
           [](const Index& index, Marks is_open) {
             return to_python(
                 run([&](Monitor& monitor) { return keep_first(index, is_open, monitor); }));
           })
      .def("connect",
           [](Index& index, Marks is_open) {
             return to_python(
                 run([&](Monitor& monitor) { return connect(index, is_open, monitor); }));
           })
      .def("measure_pairs", monitored(measure_pairs))
      .def("find_crowded", monitored(find_crowded))
      .def("workload", workload);

  const ResultKeeps<1> keeps_items;
  module.def(
      "minhash_index",
      [](Items sets, double radius, bool by_similarity, int bands, int rows, uint64_t seed,
         span<const uint32_t> keys) {
        return run([&](Monitor& monitor) {
          auto index =
              minhash_index(sets, {radius, by_similarity}, bands, rows, seed, keys, monitor);
          auto faster = relieved(*index, monitor);
          return std::move(faster ? faster : index);
        });
      },
      keeps_items, ResultKeeps<7>());
  module.def(
      "prefix_index",
      [](Items sets, double radius, bool by_similarity) {
        return run(
            [&](Monitor& monitor) { return prefix_index(sets, {radius, by_similarity}, monitor); });
      },
      keeps_items);
  module.def(
      "vector_index",
      [](Items vectors, int64_t width, double radius, double recall, int bands, int rows,
         double cell_size, bool is_precise, uint64_t seed) {
        const ProjectionOptions options{width,      bands, rows,   cell_size,
                                        is_precise, seed,  radius, recall};
        return run([&](Monitor& monitor) { return vector_index(vectors, options, monitor); });
      },
      keeps_items);
  module.def("hamming_index", monitored(hamming_index), keeps_items);
  module.def("edit_index", monitored(edit_index), keeps_items);
}

#include "data/labels.hpp"
#include "data/sets.hpp"
#include "data/splitter.hpp"
#include "data/take.hpp"
#include "python/binding.hpp"

using namespace pyminer;
using namespace pyminer::data;

namespace {

using Bytes = span<const uint8_t>;

template <class Values>
py::tuple encode_column(Values values) {
  auto encoded = run([&](Monitor& monitor) { return encode(values, monitor); });
  return py::make_tuple(std::move(encoded.codes), std::move(encoded.labels));
}

}  // namespace

PYBIND11_MODULE(data, module) {
  module.def("encode", encode_column<span<const int64_t>>);
  module.def("encode", encode_column<span<const int32_t>>);
  module.def("encode", encode_column<StringsView>);
  module.def("hash_into", py::overload_cast<span<const int64_t>, span<uint64_t>>(hash_into));
  module.def("hash_into", py::overload_cast<StringsView, span<uint64_t>>(hash_into));

  module.def("keep_distinct", [](span<const int64_t> offsets, span<int32_t> values, int64_t n) {
    check_offsets(offsets, values.size());
    return run([&](Monitor& monitor) { return keep_distinct(offsets, values, n, monitor); });
  });
  module.def("group", group, py::call_guard<py::gil_scoped_release>());
  module.def("take", monitored(take));
  module.def("take_rows", monitored(take_rows<int32_t, int64_t>));
  module.def("take_rows", monitored(take_rows<uint8_t, int32_t>));

  module.def("find_records",
             [](Bytes text, std::string_view separator, bool quotes, bool comments, bool is_final) {
               const Records found = run([&](Monitor&) {
                 return find_records(as_text(text), {separator, quotes, comments}, is_final);
               });
               return py::make_tuple(found.end, found.bad_quote);
             });
  module.def("split", [](Bytes text, std::string_view separator, bool quotes, bool comments) {
    Cells rows = run([&](Monitor& monitor) {
      return split(as_text(text), {separator, quotes, comments}, monitor);
    });
    return py::make_tuple(std::move(rows.row_offsets), std::move(rows.row_starts),
                          std::move(rows.cells));
  });
  module.def("split_integers",
             [](Bytes text, std::string_view separator, bool quotes, bool comments) -> py::object {
               auto rows = run([&](Monitor& monitor) {
                 return split_integers(as_text(text), {separator, quotes, comments}, monitor);
               });
               return rows ? py::cast(std::move(*rows)) : py::none();
             });
  module.def("contains", [](Bytes text, std::string_view part) {
    return as_text(text).find(part) != std::string_view::npos;
  });
  module.def("are_clean", monitored(are_clean));
  module.def("parse_integers", [](StringsView cells) -> py::object {
    int64_t n_blank = 0;
    auto values = run([&](Monitor& monitor) { return parse_integers(cells, n_blank, monitor); });
    if (!values) return py::none();
    return py::make_tuple(std::move(*values), n_blank);
  });
}

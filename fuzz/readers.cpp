// Any bytes through the line splitter, the parsing and numbering of labels, and the LIBSVM reader.
#include <cmath>
#include <sstream>

#include "data/labels.hpp"
#include "data/libsvm.hpp"
#include "data/splitter.hpp"
#include "support.hpp"

namespace pyminer::fuzz {
namespace {

using namespace data;
using std::string, std::string_view;
using Rows = std::vector<std::vector<string>>;

std::optional<int64_t> plain_integer(const string& text) {
  const int64_t value = std::strtoll(text.c_str(), nullptr, 10);
  return std::to_string(value) == text ? std::optional(value) : std::nullopt;
}

void add_rows(Rows& rows, span<const uint8_t> text, const Dialect& dialect, Monitor& monitor) {
  const Cells cells = split(as_text(exact_copy(text)), dialect, monitor);
  check_offsets(cells.row_offsets, cells.cells.size());
  check_offsets(cells.cells.offsets, cells.cells.values.size());
  EXPECT(cells.row_starts.size() + 1 == cells.row_offsets.size());
  for (size_t row = 0; row < cells.row_starts.size(); ++row) {
    EXPECT(cells.row_starts[row] < std::ssize(text));
    rows.emplace_back();
    for (int64_t at = cells.row_offsets[row]; at < cells.row_offsets[row + 1]; ++at) {
      rows.back().emplace_back(as_text(cells.cells[at]));
    }
  }
}

void check_splitter(span<const uint8_t> bytes, const Dialect& dialect, Monitor& monitor) {
  const string_view text = as_text(bytes);
  const Records records = find_records(text, dialect, true);
  const auto integers = split_integers(text, dialect, monitor);
  Rows rows, in_blocks;
  try {
    add_rows(rows, bytes, dialect, monitor);
  } catch (const std::invalid_argument&) {
    EXPECT(records.bad_quote >= 0 && text[records.bad_quote] == '"' && !integers);
    return;
  }
  EXPECT(records.bad_quote < 0 && records.end == std::ssize(text));

  // Where a block ends must not change the rows.
  const auto block = exact_copy(bytes.first(text.size() / 2));
  const Records cut = find_records(as_text(block), dialect, false);
  EXPECT(cut.bad_quote < 0);
  add_rows(in_blocks, bytes.first(cut.end), dialect, monitor);
  add_rows(in_blocks, bytes.subspan(cut.end), dialect, monitor);
  EXPECT(rows == in_blocks);

  if (!integers) return;
  EXPECT(integers->size() == std::ssize(rows));
  for (size_t row = 0; row < rows.size(); ++row) {
    EXPECT(std::ranges::equal((*integers)[row], rows[row], {}, {}, plain_integer));
  }
}

void check_labels(span<const uint8_t> bytes, Monitor& monitor) {
  const Strings parts = cut_at(bytes, ',');
  const auto text = exact_copy(parts.values);
  const StringsView cells{parts.offsets, text};
  const auto encoded = encode(cells, monitor);
  for (int64_t at = 1; at < encoded.labels.size(); ++at) {
    EXPECT(as_text(encoded.labels[at - 1]) < as_text(encoded.labels[at]));
  }
  Vector<int64_t> expected;
  int64_t n_blank = 0, n_expected_blank = 0;
  const bool is_clean = are_clean(cells, monitor);
  for (int64_t at = 0; at < cells.size(); ++at) {
    string cell(as_text(cells[at]));
    EXPECT(as_text(encoded.labels[encoded.codes[at]]) == cell);
    cell.erase(cell.find_last_not_of(' ') + 1).erase(0, cell.find_first_not_of(' '));
    EXPECT(!is_clean || (!cell.empty() && std::ssize(cell) == cells.length(at)));
    n_expected_blank += cell.empty();
    if (const auto value = cell.empty() ? 0 : plain_integer(cell)) expected.push_back(*value);
  }
  const auto integers = parse_integers(cells, n_blank, monitor);
  EXPECT(integers.has_value() == (std::ssize(expected) == cells.size()));
  EXPECT(!integers || (*integers == expected && n_blank == n_expected_blank));

  const auto numbered = encode(span<const int64_t>(expected), monitor);
  EXPECT(std::ranges::is_sorted(numbered.labels));
  for (size_t at = 0; at < expected.size(); ++at) {
    EXPECT(numbered.labels[numbered.codes[at]] == expected[at]);
  }
}

// What is accepted must hold the numbers that the C library reads there.
void check_libsvm(string_view text, Monitor& monitor) {
  const LibsvmRows rows = parse_libsvm(text, monitor);
  EXPECT(rows.bad_byte < std::ssize(text));
  if (rows.bad_byte >= 0) return;
  string copy(text);
  std::ranges::replace(copy, '\r', '\n');
  std::istringstream lines(copy);
  size_t row = 0, pair = 0;
  for (string line; std::getline(lines, line);) {
    std::istringstream words(line.substr(0, line.find('#')));
    size_t n_words = 0;
    for (string word; words >> word; ++n_words) {
      const size_t colon = word.find(':');
      const double value = std::strtod(word.c_str() + (colon + 1), nullptr);
      if (colon == word.npos) {
        EXPECT(n_words == 0 && rows.targets[row] == value);
        continue;
      }
      EXPECT(n_words > 0 || std::isnan(rows.targets[row]));
      if (word.starts_with("qid:")) continue;
      EXPECT(rows.indices.values[pair] == std::atoll(word.c_str()) && rows.values[pair++] == value);
    }
    if (n_words > 0) EXPECT(rows.indices.offsets[++row] == int64_t(pair));
  }
  EXPECT(row == rows.targets.size() && pair == rows.values.size());
}

}  // namespace

void check(uint8_t flags, span<const uint8_t> bytes, Monitor& monitor) {
  static constexpr string_view kSeparators[] = {"", ",", "\t", "::", " | ", "  ", "-", "\t\t"};
  auto text = exact_copy(bytes);
  if (flags == 0xFF && bytes.size() == 24) {  // long enough to be cut into pieces for the threads
    while (text.size() < 270'000) text.insert(text.end(), bytes.begin(), bytes.end());
    flags = bytes[0];
  }
  if (flags < 0xC0) {
    check_splitter(text, {kSeparators[flags & 7], bool(flags & 8), bool(flags & 16)}, monitor);
  } else if (flags & 1) {
    check_labels(text, monitor);
  } else {
    check_libsvm(as_text(text), monitor);
  }
}

}  // namespace pyminer::fuzz

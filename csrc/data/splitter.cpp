#include "data/splitter.hpp"

#include <charconv>

#include "common/hash.hpp"
#include "common/parallel.hpp"

namespace pyminer::data {
namespace {

using namespace std::string_literals;
using std::string_view;
constexpr size_t npos = string_view::npos;
constexpr size_t kPieceBytes = 1 << 17;

bool is_blank(char c) { return c == ' ' || c == '\t'; }
bool is_line_end(char c) { return (c == '\n') | (c == '\r'); }
bool is_digit(char c) { return static_cast<uint8_t>(c - '0') < 10; }

// Reads the plain integer at `at`, and returns where it ends, or null.
inline const char* read_integer(const char* at, const char* end, int64_t& value) {
  if (end - at >= 8) {  // up to seven digits, all at once and without a branch for each
    const uint64_t digits = load_unaligned<uint64_t>(at) ^ 0x3030303030303030;
    const uint64_t others = ((digits + 0x7676767676767676) | digits) & 0x8080808080808080;
    const int length = std::countr_zero(others) / 8;
    if (length > 0 && length < 8) {
      uint64_t x = digits << (64 - 8 * length);
      x = (x * 10 + (x >> 8)) & 0x00ff00ff00ff00ff;
      x = (x * 100 + (x >> 16)) & 0x0000ffff0000ffff;
      value = static_cast<uint32_t>(x * 10000 + (x >> 32));
      return *at == '0' && length > 1 ? nullptr : at + length;
    }
  }
  const auto [stop, error] = std::from_chars(at, end, value);
  if (error != std::errc{}) return nullptr;
  return at[*at == '-'] == '0' && stop - at > 1 ? nullptr : stop;
}

// The grammar that find_records, split and split_integers share.
class Scanner {
 public:
  Scanner(string_view text, const Dialect& dialect) : text(text), dialect(dialect) {}

  bool ends_line(size_t at) const { return at == text.size() || is_line_end(text[at]); }

  // A separator may itself start with a blank.
  size_t skip_blanks(size_t at) const {
    while (at < text.size() && is_blank(text[at]) &&
           (dialect.separator.empty() || !separates(at))) {
      ++at;
    }
    return at;
  }

  bool separates(size_t at) const {
    const string_view separator = dialect.separator;
    if (separator.empty()) return is_blank(text[at]);
    return text[at] == separator[0] &&
           (separator.size() == 1 || text.substr(at).starts_with(separator));
  }

  // The start of the next line that holds a row.
  size_t next_row(size_t at) const {
    for (;;) {
      at = skip_blanks(at);
      if (at == text.size()) return at;
      if (starts_comment(at)) {
        while (!ends_line(at)) ++at;
      } else if (is_line_end(text[at])) {
        ++at;
      } else {
        return at;
      }
    }
  }

  // Moves from the end of a cell to the start of the next, and says whether the row has one.
  bool next_cell(size_t& at) const {
    at = skip_blanks(at);
    if (ends_line(at)) return false;
    at = skip_blanks(at + dialect.separator.size());
    return true;
  }

  size_t end_of_bare_cell(size_t at) const {
    while (!ends_line(at) && !separates(at)) ++at;
    return at;
  }

  bool starts_quote(size_t at) const {
    return dialect.quotes && at < text.size() && text[at] == '"';
  }

  size_t closing_quote(size_t opening) const {
    size_t at = text.find('"', opening + 1);
    while (at != npos && at + 1 < text.size() && text[at + 1] == '"') at = text.find('"', at + 2);
    return at;
  }

  bool ends_cell(size_t at) const {
    if (!dialect.separator.empty()) at = skip_blanks(at);
    return ends_line(at) || separates(at);
  }

  const string_view text;
  const Dialect& dialect;

 private:
  bool starts_comment(size_t at) const {
    const char mark = text[at];
    if (!dialect.comments || (mark != '#' && mark != '%')) return false;
    while (at < text.size() && text[at] == mark) ++at;
    return ends_line(at) || text[at] == ' ';
  }
};

bool has_quotes(string_view text, const Dialect& dialect) {
  return dialect.quotes && text.find('"') != npos;
}

// Pieces of whole lines, for the threads. Quotes can hide line ends, so such text stays whole.
std::vector<string_view> cut_into_pieces(string_view text, const Dialect& dialect) {
  if (has_quotes(text, dialect)) return {text};
  std::vector<string_view> pieces;
  while (!text.empty()) {
    pieces.push_back(text.substr(0, text.find('\n', kPieceBytes)));
    text.remove_prefix(pieces.back().size());
  }
  return pieces;
}

void append_shifted(Vector<int64_t>& to, span<const int64_t> offsets, int64_t shift) {
  const size_t start = to.size();
  to.resize(start + offsets.size());
  for (size_t i = 0; i < offsets.size(); ++i) to[start + i] = offsets[i] + shift;
}

void split_piece(const Scanner scanner, Cells& out, Monitor& monitor) {
  const string_view text = scanner.text;
  out.cells.values.resize(text.size());
  uint8_t* const first = out.cells.values.data();
  uint8_t* to = first;
  for (size_t at = scanner.next_row(0); at < text.size(); at = scanner.next_row(at)) {
    if (out.row_starts.size() % 4096 == 4095) monitor.checkpoint();
    const size_t row_start = at;
    const uint8_t* const row_first = to;
    do {
      if (scanner.starts_quote(at)) {
        const size_t closing = scanner.closing_quote(at);
        require(closing != npos && scanner.ends_cell(closing + 1), "a quote is not closed");
        for (++at; at < closing; at += text[at] == '"' ? 2 : 1) *to++ = text[at];
        at = closing + 1;
      } else {
        const size_t end = scanner.end_of_bare_cell(at);
        size_t kept = end;
        while (kept > at && is_blank(text[kept - 1])) --kept;
        to = std::copy(text.begin() + at, text.begin() + kept, to);
        at = end;
      }
      out.cells.offsets.push_back(to - first);
    } while (scanner.next_cell(at));
    if (to == row_first) {
      out.cells.offsets.resize(out.row_offsets.back() + 1);
    } else {
      out.row_offsets.push_back(out.cells.size());
      out.row_starts.push_back(row_start);
    }
  }
  out.cells.values.resize(to - first);
}

// Where a piece's numbers and rows go, or how many it has.
struct Extent {
  int64_t values = 0, rows = 0;
};

// At least what the text holds, and exactly that unless it has comments or lines of blanks.
Extent most_in(string_view text) {
  Extent most{is_digit(text[0]), !is_line_end(text[0])};
  for (size_t begin = 1; begin < text.size(); begin += 256) {
    uint8_t values = 0, rows = 0;  // each takes two bytes, so these cannot overflow
    for (size_t at = begin, end = std::min(begin + 256, text.size()); at < end; ++at) {
      values += is_digit(text[at]) > is_digit(text[at - 1]);
      rows += is_line_end(text[at]) < is_line_end(text[at - 1]);
    }
    most.values += values, most.rows += rows;
  }
  return most;
}

// Writes into `out` from `start` on, and returns where it stopped.
std::optional<Extent> split_integer_piece(const Scanner scanner, const Extent start,
                                          Ragged<int64_t>& out) {
  const char* const first = scanner.text.data();
  const size_t size = scanner.text.size();
  // The bytes that may stand alone between two numbers of a row.
  const string_view separator = scanner.dialect.separator;
  const bool has_usual = separator.size() <= 1;
  const char usual = separator.empty() ? ' ' : separator[0];
  const char other = separator.empty() ? '\t' : usual;
  int64_t *const values = out.values.data(), *const row_ends = out.offsets.data() + 1;
  Extent to = start;
  for (size_t at = scanner.next_row(0); at < size; at = scanner.next_row(at)) {
    for (;;) {
      int64_t value;
      const char* end = read_integer(first + at, first + size, value);
      if (end == nullptr) return std::nullopt;
      values[to.values++] = value;
      at = end - first;
      const bool digit_follows = has_usual && at + 1 < size && is_digit(end[1]);
      if (digit_follows && (end[0] == usual || end[0] == other)) {
        ++at;
      } else if (digit_follows && end[0] == '\n') {
        row_ends[to.rows++] = to.values;
        ++at;
      } else if (!scanner.ends_cell(at)) {
        return std::nullopt;
      } else if (!scanner.next_cell(at)) {
        break;
      }
    }
    row_ends[to.rows++] = to.values;
  }
  return to;
}

}  // namespace

Records find_records(string_view text, const Dialect& dialect, bool is_final) {
  // Without its line end, the last line may be only a part.
  if (!is_final) text = text.substr(0, text.find_last_of("\r\n") + 1);
  if (!has_quotes(text, dialect)) return {std::ssize(text), -1};
  const Scanner scanner(text, dialect);
  for (size_t at = scanner.next_row(0); at < text.size(); at = scanner.next_row(at)) {
    const int64_t row_start = at;
    do {
      if (!scanner.starts_quote(at)) {
        at = scanner.end_of_bare_cell(at);
        continue;
      }
      const size_t closing = scanner.closing_quote(at);
      if (closing == npos && !is_final) return {row_start, -1};
      if (closing == npos || !scanner.ends_cell(closing + 1)) return {row_start, int64_t(at)};
      at = closing + 1;
    } while (scanner.next_cell(at));
  }
  return {std::ssize(text), -1};
}

Cells split(string_view text, const Dialect& dialect, Monitor& monitor) {
  const auto pieces = cut_into_pieces(text, dialect);
  std::vector<Padded<Cells>> parts(pieces.size());
  parallel_for(monitor, pieces.size(), 1, [&](int64_t piece, int64_t, int) {
    split_piece(Scanner(pieces[piece], dialect), parts[piece], monitor);
  });
  if (parts.size() == 1) return std::move(parts[0]);
  Cells all;
  size_t n_cells = 0;
  for (const Cells& part : parts) n_cells += part.cells.size();
  all.cells.offsets.reserve(n_cells + 1);
  all.cells.values.reserve(text.size());
  for (size_t piece = 0; piece < parts.size(); ++piece) {
    const Cells part = std::move(parts[piece]);
    append_shifted(all.row_offsets, span(part.row_offsets).subspan(1), all.cells.size());
    append_shifted(all.row_starts, part.row_starts, pieces[piece].data() - text.data());
    append_shifted(all.cells.offsets, span(part.cells.offsets).subspan(1), all.cells.values.size());
    append(all.cells.values, part.cells.values);
  }
  return all;
}

std::optional<Ragged<int64_t>> split_integers(string_view text, const Dialect& dialect,
                                              Monitor& monitor) {
  if (dialect.separator.find_first_of("-0123456789") != npos) return std::nullopt;
  // Most other text shows it at once, and is spared the count.
  const string_view start = text.substr(0, 256);
  if (!dialect.comments &&
      start.find_first_not_of(" \t\r\n-0123456789"s.append(dialect.separator)) != npos) {
    return std::nullopt;
  }
  const auto pieces = cut_into_pieces(text, dialect);
  std::vector<Extent> starts(pieces.size() + 1);
  parallel_for(monitor, pieces.size(), 1,
               [&](int64_t piece, int64_t, int) { starts[piece + 1] = most_in(pieces[piece]); });
  for (size_t piece = 0; piece < pieces.size(); ++piece) {
    starts[piece + 1].values += starts[piece].values;
    starts[piece + 1].rows += starts[piece].rows;
  }
  Ragged<int64_t> all;
  all.values.resize(starts.back().values);
  all.offsets.resize(starts.back().rows + 1);
  std::vector<std::optional<Extent>> stops(pieces.size());
  std::atomic<bool> plain{true};
  parallel_for(monitor, pieces.size(), 1, [&](int64_t piece, int64_t, int) {
    if (plain)
      stops[piece] = split_integer_piece(Scanner(pieces[piece], dialect), starts[piece], all);
    if (!stops[piece]) plain = false;
  });
  if (!plain) return std::nullopt;
  Extent kept;
  for (size_t piece = 0; piece < pieces.size(); ++piece) {
    const Extent from = starts[piece], stop = *stops[piece];
    if (from.values == kept.values && from.rows == kept.rows) {
      kept = stop;
      continue;
    }
    const int64_t gap = from.values - kept.values;  // what earlier pieces left unused
    for (int64_t at = from.values; at < stop.values; ++at)
      all.values[kept.values++] = all.values[at];
    for (int64_t at = from.rows; at < stop.rows; ++at)
      all.offsets[++kept.rows] = all.offsets[at + 1] - gap;
  }
  all.values.resize(kept.values);
  all.offsets.resize(kept.rows + 1);
  return all;
}

std::optional<Vector<int64_t>> parse_integers(StringsView cells, int64_t& n_blank,
                                              Monitor& monitor) {
  Vector<int64_t> values(cells.size());
  const string_view text = as_text(cells.values);
  std::atomic<bool> plain{true};
  std::atomic<int64_t> blanks{0};
  parallel_for(monitor, cells.size(), 1 << 15, [&](int64_t begin, int64_t end, int) {
    if (!plain) return;
    for (int64_t i = begin; i < end; ++i) {
      const char *at = text.data() + cells.offsets[i], *stop = text.data() + cells.offsets[i + 1];
      while (at < stop && *at == ' ') ++at;
      while (at < stop && stop[-1] == ' ') --stop;
      if (at == stop) {
        values[i] = 0;
        ++blanks;
        continue;
      }
      // A copy with a blank after it lets read_integer take a short number in one step.
      char word[8] = {};
      if (stop - at < 8 && text.data() + text.size() - at >= 8) {
        const uint64_t kept = load_unaligned<uint64_t>(at) & ~(~uint64_t{0} << 8 * (stop - at));
        std::memcpy(word, &kept, 8);
        if (read_integer(word, word + 8, values[i]) == word + (stop - at)) continue;
      } else if (read_integer(at, stop, values[i]) == stop) {
        continue;
      }
      plain = false;
      return;
    }
  });
  n_blank = blanks;
  return plain ? std::optional(std::move(values)) : std::nullopt;
}

bool are_clean(StringsView cells, Monitor& monitor) {
  std::atomic<bool> clean{true};
  parallel_for(monitor, cells.size(), 1 << 17, [&, cells](int64_t begin, int64_t end, int) {
    for (int64_t at = begin; at < end; ++at) {
      const auto cell = cells[at];
      // A no-break space is C2 A0.
      if (cell.empty() || cell[0] <= ' ' || cell.back() <= ' ' || cell[0] == 0xc2 ||
          cell.back() == 0xa0) {
        clean = false;
        return;
      }
    }
  });
  return clean;
}

}  // namespace pyminer::data

// Splits text into rows of cells, for the files that Arrow's CSV reader refuses: rows of different
// lengths, runs of spaces, and separators of several characters.
//
// Lines end in LF, CRLF or CR. Cells lose the blanks around them. A line without any text is no
// row, nor is a comment. A quoted cell may hold separators, line ends and doubled quotes.
#pragma once

#include <optional>

#include "common/monitor.hpp"
#include "common/sparse.hpp"

namespace pyminer::data {

struct Dialect {
  std::string_view separator;  // empty for runs of spaces and tabs
  bool quotes = true;
  bool comments = true;  // skip lines that start with # or % and then a blank
};

struct Cells {
  Vector<int64_t> row_offsets{0};  // into the cells
  Vector<int64_t> row_starts;      // the byte at which each row starts, to name its line
  Strings cells;
};

struct Records {
  int64_t end;        // where the last whole record ends
  int64_t bad_quote;  // the byte of a quote that is not properly closed, or -1
};

// Finds where a block can be cut. A final block ends its last record, so no quote may stay open.
Records find_records(std::string_view text, const Dialect& dialect, bool is_final);

Cells split(std::string_view text, const Dialect& dialect, Monitor& monitor);

// The same rows where every cell is a plain integer, without making strings of them first.
std::optional<Ragged<int64_t>> split_integers(std::string_view text, const Dialect& dialect,
                                              Monitor& monitor);

// The values if every cell is blank or a plain integer: one that prints as it was written, unlike
// 007, +7 or 7.0. Blank cells give 0, and are counted.
std::optional<Vector<int64_t>> parse_integers(StringsView cells, int64_t& n_blank,
                                              Monitor& monitor);

// Whether no cell is empty, or could start or end with a blank. Such cells need no cleaning.
bool are_clean(StringsView cells, Monitor& monitor);

}  // namespace pyminer::data

#include "data/libsvm.hpp"

#include <charconv>
#include <cmath>

#include "common/parallel.hpp"

namespace pyminer::data {
namespace {

bool is_blank(char c) { return c == ' ' || c == '\t'; }
bool is_line_end(char c) { return c == '\n' || c == '\r'; }
bool ends_word(const char* at, const char* end) {
  return at == end || is_blank(*at) || is_line_end(*at) || *at == '#';
}

// Each returns where its word ends, or null.
const char* read_number(const char* at, const char* end, double& value) {
  if (at < end && uint8_t(*at - '0') < 10 && ends_word(at + 1, end)) {
    value = *at - '0';
    return at + 1;
  }
  if (end - at > 1 && at[0] == '+' && at[1] != '-') ++at;
  const auto [stop, error] = std::from_chars(at, end, value);
  return error == std::errc{} && std::isfinite(value) && ends_word(stop, end) ? stop : nullptr;
}

const char* read_pair(const char* at, const char* end, LibsvmRows& rows) {
  double value;
  if (std::string_view(at, end).starts_with("qid:")) return read_number(at + 4, end, value);
  uint32_t index;
  const auto [colon, error] = std::from_chars(at, end, index);
  if (error != std::errc{} || index >= INT32_MAX || colon == end || *colon != ':') return nullptr;
  if ((at = read_number(colon + 1, end, value))) {
    rows.indices.values.push_back(index);
    rows.values.push_back(value);
  }
  return at;
}

// Returns the first bad word, or null.
const char* parse_piece(std::string_view text, LibsvmRows& rows) {
  const char *at = text.data(), *const end = at + text.size();
  const size_t n_pairs = std::ranges::count(text, ':');
  rows.indices.values.reserve(n_pairs);
  rows.values.reserve(n_pairs);
  for (bool in_row = false;;) {
    while (at < end && is_blank(*at)) ++at;
    if (ends_word(at, end)) {
      if (std::exchange(in_row, false)) rows.indices.end_row();
      at = std::find_if(at, end, is_line_end);
      if (at == end) return nullptr;
      ++at;
      continue;
    }
    const char* next = nullptr;
    if (!std::exchange(in_row, true)) {
      double target;
      next = read_number(at, end, target);
      rows.targets.push_back(next ? target : NAN);
    }
    if (!next && !(next = read_pair(at, end, rows))) return at;
    at = next;
  }
}

}  // namespace

LibsvmRows parse_libsvm(std::string_view text, Monitor& monitor) {
  std::vector<std::string_view> pieces;
  for (std::string_view rest = text; !rest.empty(); rest.remove_prefix(pieces.back().size())) {
    pieces.push_back(rest.substr(0, rest.find_first_of("\r\n", 1 << 18)));
  }
  std::vector<Padded<LibsvmRows>> parts(pieces.size());
  parallel_for(monitor, pieces.size(), 1, [&](int64_t piece, int64_t, int) {
    const char* bad = parse_piece(pieces[piece], parts[piece]);
    if (bad) parts[piece].bad_byte = bad - text.data();
  });
  LibsvmRows all;
  size_t n_pairs = 0;
  for (const LibsvmRows& part : parts) n_pairs += part.values.size();
  all.indices.values.reserve(n_pairs);
  all.values.reserve(n_pairs);
  for (const LibsvmRows& part : parts) {
    if ((all.bad_byte = part.bad_byte) >= 0) break;
    append(all.targets, part.targets);
    all.indices.extend(part.indices);
    append(all.values, part.values);
  }
  return all;
}

}  // namespace pyminer::data

// Any bytes through the tokeniser and the shingler, with the real tables of Unicode.
#include <fstream>
#include <map>

#include "similarity/shingles.hpp"
#include "support.hpp"

namespace pyminer::fuzz {
namespace {

using namespace similarity;

template <class T>
void load(const std::string& name, Vector<T>& values) {
  std::ifstream file(name, std::ios::binary | std::ios::ate);
  EXPECT(file.good());
  values.resize(file.tellg() / sizeof(T));
  file.seekg(0).read(reinterpret_cast<char*>(values.data()), values.size() * sizeof(T));
}

// As prepare.py wrote them.
Ragged<uint32_t> load_forms(const std::string& name) {
  Ragged<uint32_t> forms;
  load(name + ".offsets", forms.offsets);
  load(name + ".forms", forms.values);
  return forms;
}

// The units of ASCII text, a byte at a time.
Strings plain_units(span<const uint8_t> text, const TextOptions& options) {
  Strings units;
  bool after_gap = true;
  for (const uint8_t byte : text) {
    const bool is_gap = options.words ? !std::isalnum(byte) : byte <= ' ';
    if (!is_gap) {
      if (!options.words && after_gap && units.size() > 0) units.push_back(std::string_view(" "));
      if (after_gap || !options.words) units.end_row();
      units.values.push_back(options.lowercase ? std::tolower(byte) : byte);
      ++units.offsets.back();
    }
    after_gap = is_gap;
  }
  return units;
}

void check_text(span<const uint8_t> text, const TextOptions& options, Tokenizer& used) {
  Tokenizer fresh(options);
  const int64_t n_units = fresh.read(text);
  const Strings units = fresh.spell();
  EXPECT(units.size() == n_units);
  if (std::ranges::all_of(text, [](uint8_t byte) { return byte < 0x80; })) {
    const Strings expected = plain_units(text, options);
    EXPECT(units.offsets == expected.offsets && units.values == expected.values);
  }
  // What an earlier text left in the buffers must not show.
  EXPECT(used.read(text) == n_units);
  const Strings again = used.spell();
  EXPECT(units.offsets == again.offsets && units.values == again.values);
  if (used.units_are_bytes()) return;
  const uint64_t* hashes = used.hashes();
  EXPECT(std::equal(hashes, hashes + n_units, fresh.hashes()));
  std::map<std::string_view, uint64_t> hash_of;
  for (int64_t unit = 0; unit < n_units; ++unit) {
    EXPECT(hash_of.emplace(as_text(units[unit]), hashes[unit]).first->second == hashes[unit]);
  }
}

}  // namespace

void check(uint8_t flags, span<const uint8_t> bytes, Monitor& monitor) {
  static const Ragged<uint32_t> forms[] = {load_forms("cased"), load_forms("lowercase")};
  const bool words = flags & 1, lowercase = flags & 2;
  const Strings texts = cut_at(bytes, '|');
  // Only the pages that find_pages reports, so that one that it misses is an error.
  const Vector<uint8_t> pages = find_pages(texts, monitor);
  Vector<int32_t> first_rows(kPages, -1);
  const std::string_view marks = as_text(pages);
  for (size_t page = marks.find(1); page != marks.npos; page = marks.find(1, page + 1)) {
    first_rows[page] = page * kPageSize;
  }
  const TextOptions options{words, lowercase, {first_rows, forms[lowercase]}};
  Tokenizer used(options);
  for (int64_t row = 0; row < texts.size(); ++row)
    check_text(exact_copy(texts[row]), options, used);
  if (flags >= 0xF0) {  // seldom, since it checks the whole alphabet first
    EXPECT(shingle(texts, 1 + (flags >> 2 & 3), options, monitor).size() == texts.size());
  }
}

}  // namespace pyminer::fuzz

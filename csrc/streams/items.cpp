#include "streams/items.hpp"

namespace pyminer::streams {
namespace {

// Starting a thread costs about as much as this many rows.
constexpr int64_t kRowsPerThread = 1 << 16;
constexpr int64_t kChunkRows = 16 * kBlockRows;

// hash_row(row) is copied, so that the compiler knows that `out` does not overlap it.
template <class HashRow>
Items* new_column(int64_t size, HashRow hash_row) {
  struct Column final : Items {
    Column(int64_t size, HashRow hash_row) : Items(size), hash_row(hash_row) {}
    bool try_hash(int64_t begin, span<uint64_t> out) const override {
      const HashRow local = hash_row;
      for (size_t at = 0; at < out.size(); ++at) out[at] = local(begin + at);
      return true;
    }
    const HashRow hash_row;
  };
  return new Column(size, hash_row);
}

template <class Stored, class Wide>
Items* new_numbers_of(const void* values, int64_t size, uint64_t seed) {
  const auto* numbers = static_cast<const Stored*>(values);
  return new_column(size, [=](int64_t row) { return hash_item(Wide{numbers[row]}, seed); });
}

class StringItems final : public Items {
 public:
  StringItems(StringsView strings, uint64_t seed)
      : Items(strings.size()), strings_(strings), hash_(seed) {}

  bool try_hash(int64_t begin, span<uint64_t> out) const override {
    const TextHash hash = hash_;
    const int64_t* offsets = strings_.offsets.data() + begin;
    const char* bytes = as_text(strings_.values).data();
    const auto hash_each = [&](auto of) {
      for (size_t at = 0, n = out.size(); at < n; ++at) {
        out[at] = of({bytes + offsets[at], size_t(offsets[at + 1] - offsets[at])});
      }
    };
    int64_t longest = 0;
    for (size_t at = 0; at < out.size(); ++at) {
      longest = std::max(longest, offsets[at + 1] - offsets[at]);
    }
    if (offsets[0] < int64_t{kWindow}) {
      hash_each([&](std::string_view text) { return hash.of_copy(text); });
    } else if (longest <= 16) {
      hash_each([&](std::string_view text) { return hash.of_short<16>(text.data(), text.size()); });
    } else {
      hash_each([&](std::string_view text) { return hash(text); });
    }
    unreserve(out);
    return true;
  }

 private:
  const StringsView strings_;
  const TextHash hash_;
};

}  // namespace

void hash_integers(span<uint64_t> values, uint64_t seed) {
  for (uint64_t& value : values) value = hash_item(static_cast<int64_t>(value), seed);
}

void unreserve(span<uint64_t> hashes) {
  for (uint64_t& hash : hashes) hash = unreserved(hash);
}

Items* new_numbers(const void* values, int64_t size, char format, uint64_t seed) {
  if (format == 'i') return new_numbers_of<int32_t, int64_t>(values, size, seed);
  if (format == 'q') return new_numbers_of<int64_t, int64_t>(values, size, seed);
  if (format == 'Q') return new_numbers_of<uint64_t, uint64_t>(values, size, seed);
  require(format == 'd', "unknown format of numbers");
  return new_numbers_of<double, double>(values, size, seed);
}

Items* new_times(const int64_t* values, int64_t size, int64_t nanoseconds, Tag tag, uint64_t seed) {
  return new_column(size, [=](int64_t row) {
    const __int128 total = static_cast<__int128>(values[row]) * nanoseconds;
    return hash_time(static_cast<uint64_t>(total), static_cast<uint64_t>(total >> 64), tag, seed);
  });
}

Items* new_strings(const int64_t* offsets, int64_t size, const uint8_t* bytes, int64_t n_bytes,
                   Tag tag, uint64_t seed) {
  const StringsView strings{{offsets, size_t(size + 1)}, {bytes, size_t(n_bytes)}};
  check_offsets(strings.offsets, n_bytes);
  return new StringItems(strings, tagged(seed, tag));
}

Items* new_padded(const uint32_t* characters, int64_t size, int64_t width, uint64_t seed) {
  return new_column(size, [=, hash = TextHash(tagged(seed, kText))](int64_t row) {
    const uint32_t* start = characters + row * width;
    int64_t length = width;
    while (length > 0 && start[length - 1] == 0) --length;
    return unreserved(hash.of_characters(start, length));
  });
}

Items* new_hashed(const uint64_t* hashes, int64_t size) {
  return new_column(size, [=](int64_t row) { return hashes[row]; });
}

Items* new_tuples(const uint64_t* hashes, int64_t size, int64_t n_parts, uint64_t seed) {
  return new_column(size, [=](int64_t row) {
    uint64_t hash = start_tuple(seed);
    for (int64_t part = 0; part < n_parts; ++part) {
      hash = extend_tuple(hash, hashes[part * size + row]);
    }
    return unreserved(hash);
  });
}

void for_each_block(const Items& items, int n_threads, const BlockUser& use) {
  const auto run = [&](int64_t begin, int worker, bool is_alone) {
    alignas(64) uint64_t room[kBlockRows];
    const span<uint64_t> hashes(room, std::min(kBlockRows, items.size - begin));
    if (is_alone) {
      items.hash(begin, hashes);
    } else if (!items.try_hash(begin, hashes)) {
      return false;
    }
    if (items.missing) {
      const auto* missing = reinterpret_cast<const uint8_t*>(items.missing) + begin;
      for (size_t at = 0; at < hashes.size(); ++at) room[at] = missing[at] ? kMissing : room[at];
    }
    use(begin, hashes, worker);
    return true;
  };
  std::vector<uint8_t> is_done(count_chunks(items.size, kBlockRows));
  n_threads = static_cast<int>(std::min<int64_t>(n_threads, items.size / kRowsPerThread));
  if (n_threads > 1) {
    Monitor team(n_threads, 0, [](int64_t, int64_t) {});
    parallel_for(team, items.size, kChunkRows, [&](int64_t begin, int64_t end, int worker) {
      for (; begin < end; begin += kBlockRows) {
        is_done[begin / kBlockRows] = run(begin, worker, false);
      }
    });
  }
  for (size_t block = 0; block < is_done.size(); ++block) {
    if (!is_done[block]) run(block * kBlockRows, 0, true);
  }
}

void hash_all(const Items& items, int n_threads, uint64_t* out) {
  for_each_block(items, n_threads, [&](int64_t begin, span<uint64_t> hashes, int) {
    std::copy(hashes.begin(), hashes.end(), out + begin);
  });
}

}  // namespace pyminer::streams

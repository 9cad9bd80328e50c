// Python objects as the items of a sketch.
#pragma once

#include <array>

#include "python/monitor.hpp"
#include "python/objects.hpp"
#include "streams/items.hpp"

namespace pyminer::streams {

// The value of any int that fits. Reading its digits is much faster than asking for it.
[[gnu::always_inline]] inline bool read_int64(PyObject* object, int64_t& value) {
  if (read_small_int(object, value)) return true;
  if (!PyLong_Check(object)) return false;
#if PY_VERSION_HEX < 0x030C0000 && PyLong_SHIFT == 30
  const digit* digits = reinterpret_cast<PyLongObject*>(object)->ob_digit;
  if (const Py_ssize_t n = Py_SIZE(object); n == 2 || n == 3) {
    const int64_t top = digits[n - 1] * (n - 2);  // without a branch, for ids of mixed sizes
    value = digits[0] | int64_t{digits[1]} << 30 | top << 60;
    if (top < 8) return true;
  }
#endif
  int overflow;
  value = PyLong_AsLongLongAndOverflow(object, &overflow);
  return overflow == 0;
}

struct Release {
  void operator()(PyObject* object) const { Py_DECREF(object); }
};
using Owned = std::unique_ptr<PyObject, Release>;

inline Owned owned(PyObject* object) {
  if (object == nullptr) throw PythonError{};
  return Owned(object);
}

class ObjectHash {
 public:
  ObjectHash() = default;
  explicit ObjectHash(uint64_t seed)
      : seed(seed), text(tagged(seed, kText)), bytes_(tagged(seed, kBytes)) {}

  // With kMayRunPython, the caller holds the GIL and a reference to the item. Without it this only
  // reads, and gives kUnread where that is not enough. Any thread may then call it, as long as the
  // calling one holds the GIL and runs no Python code.
  template <bool kMayRunPython>
  [[gnu::always_inline]] uint64_t of(PyObject* item, int depth = 0) const {
    static_assert(sizeof(PyASCIIObject) >= kWindow, "a str's head comes before its text");
    if (std::string_view ascii; read_ascii(item, ascii)) return unreserved(text(ascii));
    if (int64_t number; read_int64(item, number)) return hash_item(number, seed);
    return of_rare<kMayRunPython>(item, depth);
  }

  [[gnu::always_inline]] uint64_t of_any(PyObject* item) const { return of<true>(item); }

  uint64_t seed;
  TextHash text;

 private:
  template <bool kMayRunPython>
  [[gnu::noinline]] uint64_t of_rare(PyObject* item, int depth) const {
    if (item == Py_None) return kMissing;
    if (PyUnicode_Check(item)) return of_unicode(item);
    if (PyBytes_Check(item)) {
      static_assert(offsetof(PyBytesObject, ob_sval) >= kWindow);
      return unreserved(bytes_({PyBytes_AS_STRING(item), size_t(Py_SIZE(item))}));
    }
    if (PyTuple_Check(item) && depth < 32) {
      uint64_t hash = start_tuple(seed);
      for (Py_ssize_t at = 0; at < PyTuple_GET_SIZE(item); ++at) {
        const uint64_t part = of<kMayRunPython>(PyTuple_GET_ITEM(item, at), depth + 1);
        if (part == kUnread) return kUnread;
        hash = extend_tuple(hash, part);
      }
      return unreserved(hash);
    }
    if (PyFloat_Check(item)) return hash_item(PyFloat_AS_DOUBLE(item), seed);
    if (!kMayRunPython) return kUnread;
    const uint64_t hash = PyIndex_Check(item) && !PySequence_Check(item) ? of_index(item) : kUnread;
    return hash != kUnread ? hash : of_simplified(item);
  }

  // Asking Python for the UTF-8 would keep a copy of it in the str.
  uint64_t of_unicode(PyObject* item) const {
    const size_t n = PyUnicode_GET_LENGTH(item);
    const int width = PyUnicode_KIND(item);
    return unreserved(width == 1   ? text.of_characters(PyUnicode_1BYTE_DATA(item), n)
                      : width == 2 ? text.of_characters(PyUnicode_2BYTE_DATA(item), n)
                                   : text.of_characters(PyUnicode_4BYTE_DATA(item), n));
  }

  // NumPy's integers, and those that only uint64 holds.
  uint64_t of_index(PyObject* item) const {
    if (const Owned whole{PyNumber_Index(item)}) {
      if (int64_t number; read_int64(whole.get(), number)) return hash_item(number, seed);
      const uint64_t large = PyLong_AsUnsignedLongLong(whole.get());
      if (!PyErr_Occurred()) return hash_item(large, seed);
    }
    if (!PyErr_ExceptionMatches(PyExc_Exception)) throw PythonError{};
    PyErr_Clear();
    return kUnread;
  }

  // Has pyminer.streams._values turn an item into a built-in value, or into [tag, bytes].
  uint64_t of_simplified(PyObject* item) const {
    static PyObject* simplify = nullptr;
    if (simplify == nullptr) {
      const Owned module = owned(PyImport_ImportModule("pyminer.streams._values"));
      simplify = owned(PyObject_GetAttrString(module.get(), "simplify")).release();
    }
    const Owned simple = owned(PyObject_CallOneArg(simplify, item));
    if (!PyList_CheckExact(simple.get())) return of_rare_or_integer(simple.get());
    const auto tag = static_cast<Tag>(PyLong_AsLong(PyList_GET_ITEM(simple.get(), 0)));
    PyObject* payload = PyList_GET_ITEM(simple.get(), 1);
    const char* bytes = PyBytes_AS_STRING(payload);
    if (tag == kOther) {
      return unreserved(hash_bytes({bytes, size_t(Py_SIZE(payload))}, tagged(seed, tag)));
    }
    const auto [low, high] = load_unaligned<std::array<uint64_t, 2>>(bytes);
    return hash_time(low, high, tag, seed);
  }

  uint64_t of_rare_or_integer(PyObject* item) const {
    return PyLong_Check(item) ? of_index(item) : of_rare<false>(item, 0);
  }

  TextHash bytes_;
};

// A part of a list or a tuple, read in place. The caller holds the GIL throughout.
class ObjectItems final : public Items {
 public:
  ObjectItems(PyObject* sequence, int64_t start, int64_t size, uint64_t seed)
      : Items(size), sequence_(sequence), start_(start), hash_(seed) {}

  bool try_hash(int64_t begin, span<uint64_t> out) const override {
    return hash_plain(start_ + begin, out) == out.size();
  }

  void hash(int64_t begin, span<uint64_t> out) const override {
    for (size_t at = hash_plain(start_ + begin, out); at < out.size(); ++at) {
      const int64_t row = start_ + begin + at;
      require(row < PySequence_Fast_GET_SIZE(sequence_), "the list shrank while it was read");
      const Owned item(Py_NewRef(PySequence_Fast_GET_ITEM(sequence_, row)));
      out[at] = hash_.of_any(item.get());
    }
  }

 private:
  static constexpr int64_t kAhead = 48;

  // Calls read(item, out[at]) from `at` on, and returns where it first gave false.
  template <class Read>
  static size_t read_run(PyObject* const* items, size_t at, span<uint64_t> out, int64_t ahead,
                         Read read) {
    for (; at < out.size(); ++at) {
      __builtin_prefetch(
          items[at + ahead]);  // an object's head and its text often lie in two lines
      __builtin_prefetch(reinterpret_cast<const char*>(items[at + ahead]) + 63);
      if (!read(items[at], out[at])) [[unlikely]]
        break;
    }
    return at;
  }

  // Returns how many it could read. Most lists hold one kind of item, which gets a loop to itself.
  size_t hash_plain(int64_t first, span<uint64_t> out) const {
    const int64_t n_after = PySequence_Fast_GET_SIZE(sequence_) - first - std::ssize(out);
    if (n_after < 0) return 0;
    PyObject* const* items = PySequence_Fast_ITEMS(sequence_) + first;
    const int64_t ahead = std::min(kAhead, n_after);
    size_t at = read_run(items, 0, out, ahead, [](PyObject* item, uint64_t& value) {
      return read_int64(item, reinterpret_cast<int64_t&>(value));
    });
    hash_integers(out.first(at), hash_.seed);
    at = read_texts<true>(items, at, out, ahead);
    at = read_texts<false>(items, at, out, ahead);
    unreserve(out.first(at));
    return read_run(items, at, out, ahead, [this](PyObject* item, uint64_t& hash) {
      return (hash = hash_.of<false>(item)) != kUnread;
    });
  }

  template <bool kIsShort>
  [[gnu::noinline]] size_t read_texts(PyObject* const* items, size_t at, span<uint64_t> out,
                                      int64_t ahead) const {
    return read_run(items, at, out, ahead, [text = hash_.text](PyObject* item, uint64_t& hash) {
      if (!PyUnicode_CheckExact(item) || !PyUnicode_IS_COMPACT_ASCII(item)) return false;
      const size_t size = PyUnicode_GET_LENGTH(item);
      if (kIsShort && size > 16) return false;
      const auto* start = reinterpret_cast<const char*>(reinterpret_cast<PyASCIIObject*>(item) + 1);
      hash = kIsShort ? text.of_short<16>(start, size) : text({start, size});
      return true;
    });
  }

  PyObject* const sequence_;
  const int64_t start_;
  const ObjectHash hash_;
};

}  // namespace pyminer::streams

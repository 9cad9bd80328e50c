// The array type that kernels own and return.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <new>
#include <span>
#include <utility>
#include <vector>

namespace pyminer {

using std::int32_t, std::int64_t, std::uint16_t, std::uint32_t, std::uint64_t, std::uint8_t;
using std::size_t, std::span;

// Cache-line aligned. Large blocks ask for huge pages, which makes first touching them far cheaper.
void* allocate_bytes(size_t bytes);
void free_bytes(void* block, size_t bytes) noexcept;
// How much freed memory is kept to be used again.
void limit_spare_bytes(size_t bytes);

template <class T>
struct UninitializedAllocator {
  using value_type = T;
  UninitializedAllocator() = default;
  template <class U>
  UninitializedAllocator(const UninitializedAllocator<U>&) {}
  T* allocate(size_t n) { return static_cast<T*>(allocate_bytes(n * sizeof(T))); }
  void deallocate(T* block, size_t n) noexcept { free_bytes(block, n * sizeof(T)); }
  template <class U>
  void construct(U* place) {
    ::new (static_cast<void*>(place)) U;
  }
  bool operator==(const UninitializedAllocator&) const = default;
};

// Vector<T>(n) and resize(n) leave numbers uninitialised. Write Vector<T>(n, 0) for zeros.
template <class T>
using Vector = std::vector<T, UninitializedAllocator<T>>;

// Appends at the speed of memcpy, which std::vector reserves for its default allocator.
template <class T, class Values>
void append(Vector<T>& to, const Values& values) {
  const size_t start = to.size();
  to.resize(start + values.size());
  std::copy(values.begin(), values.end(), to.begin() + start);
}

// Keeps the scratch space of neighbouring threads out of each other's cache lines.
template <class T>
struct alignas(128) Padded : T {
  using T::T;
};

}  // namespace pyminer

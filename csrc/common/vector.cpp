#include "common/vector.hpp"

#if defined(__linux__) && !defined(__SANITIZE_ADDRESS__)
#include <sys/mman.h>
#define PYMINER_MAPS_LARGE_BLOCKS
#endif

namespace pyminer {
namespace {
constexpr std::align_val_t kCacheLine{64};
[[maybe_unused]] constexpr size_t kHugePage = size_t{2} << 20;

// Linux aligns a mapping to huge pages when its size is a multiple of them.
[[maybe_unused]] size_t whole_pages(size_t bytes) {
  return (bytes + kHugePage - 1) & ~(kHugePage - 1);
}
}  // namespace

void* allocate_bytes(size_t bytes) {
#ifdef PYMINER_MAPS_LARGE_BLOCKS
  // Mapped directly, so that a freed block goes back to the system and memory_limit holds.
  if (bytes >= kHugePage / 2) {
    void* block = mmap(nullptr, whole_pages(bytes), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED) throw std::bad_alloc();
    madvise(block, whole_pages(bytes), MADV_HUGEPAGE);
    return block;
  }
#endif
  return ::operator new(bytes, kCacheLine);
}

void free_bytes(void* block, [[maybe_unused]] size_t bytes) noexcept {
#ifdef PYMINER_MAPS_LARGE_BLOCKS
  if (bytes >= kHugePage / 2) {
    munmap(block, whole_pages(bytes));
    return;
  }
#endif
  ::operator delete(block, kCacheLine);
}

}  // namespace pyminer

#include "common/vector.hpp"

#if defined(__linux__) && !defined(__SANITIZE_ADDRESS__)
#include <sys/mman.h>

#include <array>
#include <atomic>
#include <mutex>
#define PYMINER_MAPS_LARGE_BLOCKS
#endif

namespace pyminer {
namespace {

constexpr std::align_val_t kCacheLine{64};

#ifdef PYMINER_MAPS_LARGE_BLOCKS
constexpr size_t kHugePage = size_t{2} << 20;

// Linux aligns a mapping to huge pages when its size is a multiple of them.
size_t whole_pages(size_t bytes) { return (bytes + kHugePage - 1) & ~(kHugePage - 1); }

// Large blocks are mapped directly, so that freed ones go back to the system and memory_limit
// holds. A few are kept, since the system takes longer to clear a page than a kernel to fill it.
// Nobody waits for the lock, so a child that was forked while it was held still works.
class SpareBlocks {
 public:
  void* take(size_t bytes) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) return nullptr;
    span<char>* best = nullptr;
    for (span<char>& block : blocks_) {
      if (block.size() >= bytes && (!best || block.size() < best->size())) best = &block;
    }
    if (best == nullptr) return nullptr;
    n_bytes_ -= bytes;
    return std::exchange(*best, best->subspan(bytes)).data();
  }

  void give(span<char> freed) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock || freed.size() > limit) return (void)munmap(freed.data(), freed.size());
    n_bytes_ += freed.size();
    for (span<char>& block : blocks_) {
      if (block.empty()) continue;
      if (block.data() + block.size() == freed.data() ||
          freed.data() + freed.size() == block.data()) {
        freed = {std::min(block.data(), freed.data()), block.size() + freed.size()};
        block = {};
      }
    }
    auto slot = std::ranges::find_if(blocks_, &span<char>::empty);
    if (slot == blocks_.end()) release(*(slot = blocks_.begin()));
    *slot = freed;
    for (size_t n_tried = 0; n_bytes_ > limit && n_tried < blocks_.size(); ++n_tried) {
      release(blocks_[next_released_++ % blocks_.size()]);
    }
  }

  std::atomic<size_t> limit{0};

 private:
  void release(span<char>& block) {
    if (!block.empty()) munmap(block.data(), block.size());
    n_bytes_ -= std::exchange(block, {}).size();
  }

  std::mutex mutex_;
  std::array<span<char>, 32> blocks_;
  size_t n_bytes_ = 0, next_released_ = 0;
};

SpareBlocks spare_blocks;
#endif

}  // namespace

void limit_spare_bytes([[maybe_unused]] size_t bytes) {
#ifdef PYMINER_MAPS_LARGE_BLOCKS
  spare_blocks.limit = bytes;
#endif
}

void* allocate_bytes(size_t bytes) {
#ifdef PYMINER_MAPS_LARGE_BLOCKS
  if (bytes >= kHugePage / 2) {
    if (void* block = spare_blocks.take(whole_pages(bytes))) return block;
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
  if (bytes >= kHugePage / 2)
    return spare_blocks.give({static_cast<char*>(block), whole_pages(bytes)});
#endif
  ::operator delete(block, kCacheLine);
}

}  // namespace pyminer

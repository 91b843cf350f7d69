#include "arena.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstdint>
#include <new>

namespace simsnap::bullet {
namespace {

constexpr size_t step = 4 << 20;

// The kernel fills the address space from the stack downwards, so arenas start a quarter of the way
// up. The stack's random bits move them, as they move other mappings.
uintptr_t first_start() {
  auto stack = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  return std::bit_floor(stack) / 2 + (stack >> 12) % 4096 * step;
}

}  // namespace

std::byte* map_at(uintptr_t address, size_t size) {
  void* wanted = reinterpret_cast<void*>(address);
  void* given =
      mmap(wanted, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (given == wanted) return static_cast<std::byte*>(given);
  if (given != MAP_FAILED) {
    munmap(given, size);
    errno = EEXIST;
  }
  return nullptr;
}

Arena::Arena() : size_(step) {
  static const uintptr_t first = first_start();
  for (uintptr_t address = first; address < 2 * std::bit_floor(first); address += largest) {
    start_ = map_at(address, size_);
    if (start_) return;
    if (errno != EEXIST) break;
  }
  throw std::bad_alloc();
}

Arena::~Arena() {
  if (start_) munmap(start_, size_);
}

bool Arena::grow(size_t least) {
  if (least <= size_) return true;
  // A little more than needed, so that growing is rare.
  for (size_t wanted : {std::max(least, size_ + size_ / 4), least}) {
    wanted = (wanted + step - 1) / step * step;
    if (wanted <= largest && map_at(reinterpret_cast<uintptr_t>(start_) + size_, wanted - size_)) {
      size_ = wanted;
      return true;
    }
  }
  return false;
}

void Arena::shrink() {
  if (size_ > step) munmap(start_ + step, std::exchange(size_, step) - step);
}

void Arena::wipe() {
  if (start_) madvise(start_, size_, MADV_DONTNEED);
}

}  // namespace simsnap::bullet

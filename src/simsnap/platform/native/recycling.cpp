#include "recycling.hpp"

#if defined(__linux__)
#include <sys/mman.h>
#endif

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <utility>

namespace simsnap {
namespace {

constexpr size_t kSmallest = 4 << 10, kMostKept = 32 << 20;

struct Spare {
  void* buffer;
  size_t bytes;
};

// Room for the buffers of about two snapshots.
std::array<Spare, 48> spares;
size_t bytes_kept, next_to_drop;

void* release(Spare& spare) {
  bytes_kept -= spare.bytes;
  return std::exchange(spare, {}).buffer;
}

auto free_place() { return std::ranges::find(spares, nullptr, &Spare::buffer); }

// Eight sizes to each doubling, so that a table a few rows longer still finds a buffer.
size_t rounded(size_t bytes) {
  size_t step = std::bit_floor(bytes) / 8;
  return (bytes + step - 1) / step * step;
}

// A snapshot that is kept needs fresh memory, and huge pages take far fewer faults to fill.
void* allocate(size_t bytes) {
  void* buffer = ::operator new(bytes);
#if defined(MADV_HUGEPAGE)
  constexpr size_t kHugePage = 2 << 20;
  if (bytes >= 2 * kHugePage) {
    uintptr_t begin = (uintptr_t(buffer) + kHugePage - 1) & -kHugePage;
    uintptr_t end = (uintptr_t(buffer) + bytes) & -kHugePage;
    madvise(reinterpret_cast<void*>(begin), end - begin, MADV_HUGEPAGE);
  }
#endif
  return buffer;
}

}  // namespace

void* take_buffer(size_t bytes) {
  if (bytes < kSmallest) return ::operator new(bytes);
  auto spare = std::ranges::find(spares, rounded(bytes), &Spare::bytes);
  return spare == spares.end() ? allocate(rounded(bytes)) : release(*spare);
}

void return_buffer(void* buffer, size_t bytes) noexcept {
  if (bytes < kSmallest) return ::operator delete(buffer);
  bytes = rounded(bytes);
  bytes_kept += bytes;
  // One past the limit is kept too, alone: it gains the most.
  while (bytes_kept > std::max(kMostKept, bytes) || free_place() == spares.end()) {
    ::operator delete(release(spares[next_to_drop++ % spares.size()]));
  }
  *free_place() = {buffer, bytes};
}

}  // namespace simsnap

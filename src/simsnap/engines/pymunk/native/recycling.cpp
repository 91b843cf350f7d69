#include "recycling.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

namespace munk {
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

bool is_recycled(size_t bytes) { return bytes >= kSmallest && bytes <= kMostKept / 4; }

// Eight sizes to each doubling, so that a table a few rows longer still finds a buffer.
size_t rounded(size_t bytes) {
  size_t step = std::bit_floor(bytes) / 8;
  return (bytes + step - 1) / step * step;
}

}  // namespace

void* take_buffer(size_t bytes) {
  if (!is_recycled(bytes)) return ::operator new(bytes);
  auto spare = std::ranges::find(spares, rounded(bytes), &Spare::bytes);
  return spare == spares.end() ? ::operator new(rounded(bytes)) : release(*spare);
}

void return_buffer(void* buffer, size_t bytes) noexcept {
  if (!is_recycled(bytes)) return ::operator delete(buffer);
  bytes_kept += rounded(bytes);
  while (bytes_kept > kMostKept || free_place() == spares.end()) {
    ::operator delete(release(spares[next_to_drop++ % spares.size()]));
  }
  *free_place() = {buffer, rounded(bytes)};
}

}  // namespace munk

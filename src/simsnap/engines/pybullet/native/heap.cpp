#include "heap.hpp"

#include <bit>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>
#include <utility>

namespace simsnap::bullet {
namespace {

// Sizes rise by 16 bytes up to `small`, and then in eight steps to each doubling.
constexpr size_t small = 1024, bins = 64 + 8 * 25 + 1;

size_t rounded(size_t size) {
  size_t step = size <= small ? 16 : std::bit_floor(size - 1) / 8;
  return size ? (size + step - 1) & ~(step - 1) : 16;
}

size_t bin_of(size_t capacity) {
  if (capacity <= small) return capacity / 16;
  unsigned power = std::bit_width(capacity - 1) - 1;
  return small / 16 + (power - 10) * 8 + (capacity >> (power - 3)) - 8;
}

// Bullet leaves some members unset. Cleared, they read the same in a replay as in the run.
constexpr size_t most_cleared = 4096;

// The memory of the last retired heap, if it was no larger than this.
constexpr size_t most_kept = 256 << 20;
auto& retired = *new std::optional<Arena>;

Arena retired_or_new() {
  if (!retired) return Arena();
  Arena arena = std::move(*retired);
  retired.reset();
  return arena;
}

struct Header {
  size_t capacity;
  Header* next_free;  // Itself, while the block is in use.
};

}  // namespace

struct alignas(16) Heap::Books {
  size_t used;  // After the books themselves.
  Header* free[bins];
};

Heap::Heap() : arena_(retired_or_new()) {}

void* Heap::allocate(size_t size) {
  if (size >= Arena::largest) return nullptr;
  size_t capacity = rounded(size);
  Header*& spare = books().free[bin_of(capacity)];
  Header* header = spare;
  if (header) {
    spare = header->next_free;
  } else {
    size_t start = sizeof(Books) + books().used;
    if (!arena_.grow(start + sizeof(Header) + capacity)) return nullptr;
    header = reinterpret_cast<Header*>(arena_.start() + start);
    books().used += sizeof(Header) + capacity;
  }
  *header = {capacity, header};
  if (size <= most_cleared) std::memset(static_cast<void*>(header + 1), 0, size);
  return header + 1;
}

void Heap::release(void* block) {
  Header* header = static_cast<Header*>(block) - 1;
  if (header->next_free != header) {
    std::fputs("PyBullet freed a block twice, or wrote outside one\n", stderr);
    std::abort();
  }
  Header*& spare = books().free[bin_of(header->capacity)];
  header->next_free = spare;
  spare = header;
}

size_t Heap::capacity_of(const void* block) { return static_cast<const Header*>(block)[-1].capacity; }

Region& Heap::region() {
  if (!region_) region_.emplace(arena_.start(), arena_.size());
  if (region_->size() != arena_.size()) region_->resize(arena_.size());
  return *region_;
}

std::shared_ptr<const Image> Heap::save() { return region().save(sizeof(Books) + books().used); }

void Heap::restore(const std::shared_ptr<const Image>& image) {
  if (!arena_.grow(image->size())) throw std::bad_alloc();
  region().restore(image);
}

void Heap::wipe() {
  region_.reset();
  arena_.wipe();
}

void Heap::retire() {
  if (retired || books().used > most_kept) return;
  books() = {};
  retired.emplace(std::move(arena_));
}

}  // namespace simsnap::bullet

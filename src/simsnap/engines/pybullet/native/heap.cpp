#include "heap.hpp"

#include <sys/mman.h>

#include <bit>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>
#include <utility>

namespace simsnap::bullet {
namespace {

constexpr size_t most_reserved = size_t(16) << 30, least_reserved = size_t(1) << 30;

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
void* retired = nullptr;

struct Header {
  size_t capacity;
  Header* next_free;  // Itself, while the block is in use.
};

}  // namespace

struct alignas(16) Heap::Books {
  size_t used;  // After the books themselves.
  Header* free[bins];
};

Heap::Heap()
    : books_(static_cast<Books*>(std::exchange(retired, nullptr))), reserved_(most_reserved) {
  if (books_) return;
  for (; reserved_ >= least_reserved; reserved_ /= 2) {
    void* memory = mmap(nullptr, reserved_, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    books_ = static_cast<Books*>(memory);
    if (memory != MAP_FAILED) return;
  }
  throw std::bad_alloc();
}

Heap::~Heap() {
  region_.reset();
  if (books_) munmap(books_, reserved_);
}

void* Heap::allocate(size_t size) {
  if (size >= reserved_) return nullptr;
  size_t capacity = rounded(size);
  Header*& spare = books_->free[bin_of(capacity)];
  Header* header = spare;
  if (header) {
    spare = header->next_free;
  } else {
    if (sizeof(Books) + books_->used + sizeof(Header) + capacity > reserved_) return nullptr;
    header = reinterpret_cast<Header*>(reinterpret_cast<char*>(books_ + 1) + books_->used);
    books_->used += sizeof(Header) + capacity;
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
  Header*& spare = books_->free[bin_of(header->capacity)];
  header->next_free = spare;
  spare = header;
}

size_t Heap::capacity_of(const void* block) { return static_cast<const Header*>(block)[-1].capacity; }

Region& Heap::region() { return region_ ? *region_ : region_.emplace(books_, reserved_); }

std::shared_ptr<const Image> Heap::save() { return region().save(sizeof(Books) + books_->used); }

void Heap::restore(const std::shared_ptr<const Image>& image) { region().restore(image); }

void Heap::wipe() {
  region_.reset();
  if (books_) madvise(books_, reserved_, MADV_DONTNEED);
}

void Heap::retire() {
  if (retired || reserved_ != most_reserved || books_->used > most_kept) return;
  *books_ = {};
  retired = std::exchange(books_, nullptr);
  reserved_ = 0;
}

}  // namespace simsnap::bullet

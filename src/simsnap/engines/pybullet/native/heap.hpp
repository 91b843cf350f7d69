// One connection's memory. The allocator's own books are inside it, so a copy is complete.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "region.hpp"

namespace simsnap::bullet {

class Heap {
 public:
  // Reserves addresses only. Throws std::bad_alloc if there are too few.
  Heap();
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;
  ~Heap();

  // Null when the reserve is used up.
  void* allocate(size_t size);
  void release(void* block);
  static size_t capacity_of(const void* block);
  // All the addresses that blocks can have.
  std::span<std::byte> reserve() const { return {reinterpret_cast<std::byte*>(books_), reserved_}; }
  bool contains(const void* address) const {
    return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(books_) < reserved_;
  }

  std::shared_ptr<const Image> save();
  void restore(const std::shared_ptr<const Image>& image);
  // Forgets every block and gives the pages back to the system.
  void wipe();
  // Ends the use of a heap that was never saved. The next one takes over its pages, which spares
  // a program that connects for each episode thousands of page faults.
  void retire();

 private:
  struct Books;
  Region& region();

  Books* books_;
  size_t reserved_;
  std::optional<Region> region_;  // Made at the first save: until then no page is watched.
};

}  // namespace simsnap::bullet

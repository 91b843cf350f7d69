// One connection's memory. The allocator's own books are inside it, so a copy is complete.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "arena.hpp"
#include "region.hpp"

namespace simsnap::bullet {

class Heap {
 public:
  // Throws std::bad_alloc.
  Heap();
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;

  // Null when it cannot grow any more.
  void* allocate(size_t size);
  void release(void* block);
  static size_t capacity_of(const void* block);
  // All the addresses that blocks can have.
  std::span<std::byte> reach() const { return {arena_.start(), Arena::largest}; }
  bool contains(const void* address) const {
    auto start = reinterpret_cast<uintptr_t>(arena_.start());
    return reinterpret_cast<uintptr_t>(address) - start < arena_.size();
  }

  std::shared_ptr<const Image> save();
  void restore(const std::shared_ptr<const Image>& image);
  // Forgets every block and gives the pages back to the system.
  void wipe();
  // Gives the addresses back too. A later `restore` may then throw std::bad_alloc.
  void shrink() { arena_.shrink(); }
  // Ends the use of a heap that was never saved. The next one takes over its pages, which spares
  // a program that connects for each episode thousands of page faults.
  void retire();

  // Set once snapshots copy blocks of the system's too: the engine's frees of those are ignored.
  bool keeps_outside_blocks = false;

 private:
  struct Books;
  Region& region();
  Books& books() const { return *reinterpret_cast<Books*>(arena_.start()); }

  Arena arena_;
  std::optional<Region> region_;  // Made at the first save: until then no page is watched.
};

}  // namespace simsnap::bullet

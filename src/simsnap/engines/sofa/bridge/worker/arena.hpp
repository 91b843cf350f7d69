// The heap that SOFA allocates from: one range of memory, whose copy is a snapshot.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace simsnap::arena {

using Bytes = std::span<char>;

void start();
// It grows in place, and never shrinks.
Bytes mapped();
Bytes used();

// Chooses where `malloc` takes memory from, while it lives. Only what changes the scene runs in
// the arena, so that looking at a scene does not move a later allocation.
class Scope {
 public:
  explicit Scope(bool inside);
  ~Scope();

 private:
  bool was_inside_;
};
struct Inside : Scope {
  Inside() : Scope(true) {}
};
struct Outside : Scope {
  Outside() : Scope(false) {}
};

// The allocations that are not freed, in rising order.
std::vector<Bytes> blocks();
// The size asked for when `block` was allocated; 0 if that was outside the arena.
size_t size_of(const void* block);

// Whether `address` lies in the C library or the dynamic loader, whose state is never restored.
bool is_system_code(const void* address);

// The words behind `rand`, which are kept in the arena in place of the C library's.
struct Random {
  int32_t table[32];
  int32_t front, rear;
};
Random& random_state();

}  // namespace simsnap::arena

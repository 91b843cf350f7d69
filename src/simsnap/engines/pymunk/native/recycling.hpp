// Vectors whose large buffers pass from a dropped snapshot to the next one.
//
// malloc would give them back to the kernel, and faulting them in again doubles the cost of a save.
#pragma once

#include <cstddef>
#include <vector>

namespace munk {

// Both need the GIL.
void* take_buffer(size_t bytes);
void return_buffer(void* buffer, size_t bytes) noexcept;

template <class T>
struct Recycling {
  using value_type = T;

  Recycling() = default;
  template <class Other>
  Recycling(const Recycling<Other>&) {}
  bool operator==(const Recycling&) const = default;

  T* allocate(size_t count) { return static_cast<T*>(take_buffer(count * sizeof(T))); }
  void deallocate(T* buffer, size_t count) { return_buffer(buffer, count * sizeof(T)); }
};

template <class T>
using Vector = std::vector<T, Recycling<T>>;

}  // namespace munk

// Large buffers that pass from a dropped snapshot to the next one.
//
// malloc would give them back to the kernel, and faulting them in again doubles the cost of a save.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

namespace simsnap {

// All of this needs the GIL.
void* take_buffer(size_t bytes);
void return_buffer(void* buffer, size_t bytes) noexcept;

struct ReturnBuffer {
  size_t bytes;
  void operator()(void* buffer) const { return_buffer(buffer, bytes); }
};
template <class Byte>
using Recycled = std::unique_ptr<Byte[], ReturnBuffer>;

// Unlike a vector's, the contents are left unfilled.
template <class Byte>
Recycled<Byte> recycled(size_t bytes) {
  return {static_cast<Byte*>(take_buffer(bytes)), {bytes}};
}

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

}  // namespace simsnap

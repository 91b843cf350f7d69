// Memory that grows in place, and counts against `ulimit -v` and strict overcommit only as far as
// it has grown. It reserves nothing: it lies far from where the kernel puts other mappings.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

namespace simsnap::bullet {

// New zeros at exactly that address. Else null, with EEXIST in errno if something is in the way.
std::byte* map_at(uintptr_t address, size_t size);

class Arena {
 public:
  static constexpr size_t largest = size_t(16) << 30;

  // Throws std::bad_alloc.
  Arena();
  Arena(Arena&& other) noexcept
      : start_(std::exchange(other.start_, nullptr)), size_(std::exchange(other.size_, 0)) {}
  ~Arena();

  std::byte* start() const { return start_; }
  size_t size() const { return size_; }
  // Makes it at least this large. False if the system has no more to give.
  bool grow(size_t least);
  // Back to its first size.
  void shrink();
  // Gives its pages back to the system. They read as zeros.
  void wipe();

 private:
  std::byte* start_;
  size_t size_;
};

}  // namespace simsnap::bullet

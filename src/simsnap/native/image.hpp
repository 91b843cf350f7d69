// Immutable copies of memory that share the pages which did not change.
#pragma once

#include <cstddef>
#include <memory>

namespace simsnap {

class Image {
 public:
  // Copies `size` bytes. Pages equal to those at the same offset in `previous` are shared.
  static std::shared_ptr<const Image> copy(const void* source, size_t size, const Image* previous);

  size_t size() const;
  // Copies out `size` bytes from `offset` on.
  void read(size_t offset, size_t size, void* destination) const;
};

}  // namespace simsnap

// A range of live memory that is saved and restored at the cost of the pages that changed.
#pragma once

#include "image.hpp"

namespace simsnap {

// The range need not be page-aligned, and must stay mapped while the region is used. Where the
// kernel cannot report written pages, every page is compared; the result is the same.
class Region {
 public:
  Region(void* address, size_t size);
  ~Region();

  std::shared_ptr<const Image> save();
  void restore(const std::shared_ptr<const Image>& image);
};

}  // namespace simsnap

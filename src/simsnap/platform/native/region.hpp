// A range of live memory that is saved and restored at the cost of the pages that changed.
#pragma once

#include <optional>

#include "image.hpp"
#include "write_watch.hpp"

namespace simsnap {

// The range need not be page-aligned, and must stay mapped while the region is used. Where the
// kernel cannot report written pages, every page is compared; the result is the same. Of two
// regions that overlap, the later one compares. One thread at a time may use a region.
class Region {
 public:
  Region(void* address, size_t size);

  // Gives the very same image as the last save or restore if nothing changed since.
  std::shared_ptr<const Image> save() { return save(size_); }
  // Saves only the first `size` bytes: a heap's region covers its free end too.
  std::shared_ptr<const Image> save(size_t size);
  // Writes `image->size()` bytes. The image may come from anywhere, but has to fit.
  void restore(const std::shared_ptr<const Image>& image);

  // For a range that has grown or shrunk in place. The next save or restore compares every page.
  void resize(size_t size);
  size_t size() const { return size_; }

  // Whether the kernel reported the written pages at the last save or restore.
  bool tracked() const { return watch_->active(); }

 private:
  const std::vector<Span>& suspects(size_t size);
  void hold(std::shared_ptr<const Image> image, const std::vector<Span>& open);

  void* address_;
  size_t size_;
  std::optional<WriteWatch> watch_;
  std::shared_ptr<const Image> held_;  // What the protected pages contain.
  std::vector<bool> changed_;          // By page, in this period.
  unsigned uses_left_ = 0;             // In this period.
};

}  // namespace simsnap

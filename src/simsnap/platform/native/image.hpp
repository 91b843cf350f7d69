// Immutable copies of memory that share the pages which did not change.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

namespace simsnap {

// The bytes from `begin` up to `end`. Lists of spans are sorted and do not overlap.
struct Span {
  size_t begin, end;
};

struct ImageNode;

// A tree of tables over pages. Pages and whole tables are shared between images, and pages of
// zeros are not stored. An image may be read and dropped on any thread.
class Image {
  struct Key {};

 public:
  static constexpr size_t page_size = 4096;

  // Copies `size` bytes. Pages equal to those at the same offset in `previous` are shared.
  static std::shared_ptr<const Image> copy(const void* source, size_t size, const Image* previous);

  // Like `copy`, for memory whose few changes are scattered: a page that differs little is kept as
  // its changed lines of 64 bytes. Gives `previous` itself if nothing differs.
  static std::shared_ptr<const Image> copy_changes(const void* source, size_t size,
                                                   const std::shared_ptr<const Image>& previous);

  // Like `copy`, for memory known to equal `previous` outside `suspects`. Gives `previous` itself
  // if nothing differs. Sets the flag in `changed` of each page that does.
  static std::shared_ptr<const Image> update(const void* source, size_t size,
                                             const std::shared_ptr<const Image>& previous,
                                             std::span<const Span> suspects,
                                             std::vector<bool>& changed);

  size_t size() const { return size_; }
  // Copies out `size` bytes from `offset` on. Throws std::out_of_range past the end.
  void read(size_t offset, size_t size, void* destination) const;
  // Whether `size` bytes from `offset` on equal those of `other`. Shared pages are not read.
  bool equals(const Image& other, size_t offset, size_t size) const;

  // Makes `destination` equal to this image, given that it equals `held` (which may be null)
  // outside `suspects`. Writes only the pages that differ, and sets their flags in `changed`.
  void write_over(void* destination, const Image* held, std::span<const Span> suspects,
                  std::vector<bool>& changed) const;

  Image(Key, ImageNode* root, size_t size) : root_(root), size_(size) {}
  Image(const Image&) = delete;
  Image& operator=(const Image&) = delete;
  ~Image();

 private:
  // `previous` itself, or else an image that takes over the reference to `root`.
  static std::shared_ptr<const Image> successor(const std::shared_ptr<const Image>& previous,
                                                ImageNode* root, size_t size);
  ImageNode* page_at(size_t offset) const;
  void check_range(size_t offset, size_t size) const;

  ImageNode* root_;
  size_t size_;
};

}  // namespace simsnap

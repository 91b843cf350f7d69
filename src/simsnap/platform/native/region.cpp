#include "region.hpp"

#include <algorithm>
#include <stdexcept>

namespace simsnap {
namespace {

// A write to a protected page costs as much as dozens of comparisons, so a page stays open until
// it has been the same for a whole period of this many saves and restores.
constexpr unsigned period = 32;
// When this much is open, most of it was written once, and the period ends early.
constexpr size_t most_left_open = 4 << 20;
constexpr size_t page_size = Image::page_size;

}  // namespace

Region::Region(void* address, size_t size) : address_(address) { resize(size); }

void Region::resize(size_t size) {
  size_ = size;
  watch_.emplace(address_, size);
  uses_left_ = 0;
}

std::shared_ptr<const Image> Region::save(size_t size) {
  const auto& open = suspects(size);
  hold(Image::update(address_, size, held_, open, changed_), open);
  return held_;
}

void Region::restore(const std::shared_ptr<const Image>& image) {
  const auto& open = suspects(image->size());
  image->write_over(address_, held_.get(), open, changed_);
  hold(image, open);
}

const std::vector<Span>& Region::suspects(size_t size) {
  if (size > size_) throw std::length_error("an image is larger than its region");
  // The first contents are no change.
  if (held_) changed_.resize(size / page_size + 1);
  return watch_->open_spans(size);
}

void Region::hold(std::shared_ptr<const Image> image, const std::vector<Span>& open) {
  held_ = std::move(image);
  if (!watch_->active()) return;
  size_t open_bytes = 0;
  for (Span span : open) open_bytes += span.end - span.begin;
  uses_left_ -= std::min(uses_left_, open_bytes > most_left_open ? period / 4 : 1);
  if (uses_left_) return;
  uses_left_ = period;
  for (Span span : open) {
    size_t quiet_from = span.begin;
    for (size_t page = span.begin / page_size; page * page_size < span.end; ++page) {
      if (page >= changed_.size() || !changed_[page]) continue;
      watch_->protect({quiet_from, page * page_size});
      quiet_from = (page + 1) * page_size;
    }
    watch_->protect({quiet_from, span.end});
  }
  changed_.assign(changed_.size(), false);
}

}  // namespace simsnap

#include "inherited_blocks.hpp"

#include <malloc.h>

#include <algorithm>

namespace simsnap::bullet {
namespace {

// Larger blocks are mostly empty buffers, and worth tracking by page.
constexpr size_t largest_packed = 64 << 10;

}  // namespace

InheritedBlocks::InheritedBlocks(std::vector<uintptr_t> blocks) : blocks_(std::move(blocks)) {
  size_t packed_size = 0;
  for (uintptr_t address : blocks_) {
    auto* block = reinterpret_cast<std::byte*>(address);
    size_t size = malloc_usable_size(block);
    if (size > largest_packed) {
      large_.emplace_back(block, size);
    } else {
      small_.emplace_back(block, size);
      packed_size += size;
    }
  }
  packed_.resize(packed_size);
}

InheritedBlocks::~InheritedBlocks() {
  large_.clear();
  for (uintptr_t address : blocks_) free(reinterpret_cast<void*>(address));
}

InheritedBlocks::Copy InheritedBlocks::save() {
  std::byte* end = packed_.data();
  for (auto block : small_) end = std::ranges::copy(block, end).out;
  last_packed_ = Image::copy(packed_.data(), packed_.size(), last_packed_.get());
  Copy copy{last_packed_};
  for (Region& block : large_) copy.push_back(block.save());
  return copy;
}

void InheritedBlocks::restore(const Copy& copy) {
  last_packed_ = copy.at(0);
  last_packed_->read(0, packed_.size(), packed_.data());
  const std::byte* next = packed_.data();
  for (auto block : small_) {
    std::copy_n(next, block.size(), block.data());
    next += block.size();
  }
  for (size_t i = 0; i < large_.size(); ++i) large_[i].restore(copy.at(i + 1));
}

}  // namespace simsnap::bullet

// The blocks that a connection got from the system before simsnap was imported. Its snapshots copy
// them beside its heap, so none of them may be freed while it or a snapshot of it lasts.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "region.hpp"

namespace simsnap::bullet {

class InheritedBlocks {
 public:
  // The small blocks one after another, and then each large one.
  using Copy = std::vector<std::shared_ptr<const Image>>;

  // Takes over these blocks of malloc's.
  explicit InheritedBlocks(std::vector<uintptr_t> blocks);
  InheritedBlocks(const InheritedBlocks&) = delete;
  ~InheritedBlocks();

  Copy save();
  void restore(const Copy& copy);

 private:
  std::vector<uintptr_t> blocks_;
  std::vector<std::span<std::byte>> small_;
  std::vector<std::byte> packed_;
  std::shared_ptr<const Image> last_packed_;
  std::deque<Region> large_;
};

}  // namespace simsnap::bullet

// A copy of all of a world's memory.
//
// The block allocator keeps its chunks until the world goes, so they are copied back in place and
// every part returns to its address. The few arrays on the heap may move, and are pointed to anew.
#pragma once

#include <memory>
#include <vector>

#include "census.hpp"
#include "image.hpp"

namespace simsnap::box2d {

class Memory {
 public:
  // What is as it was in `previous`, which may be null, is shared with it.
  Memory(const EngineWorld& world, std::shared_ptr<const Census> census, const Memory* previous);

  // `present` is the census of `world` as it is now. Reference counts are left to the caller.
  void restore(EngineWorld& world, const Census& present) const;

  // What was at `address`. Throws std::out_of_range if that was not the world's.
  void read(const void* address, size_t size, void* destination) const;

  const Header header;
  const std::shared_ptr<const Census> census;

 private:
  struct Range {
    uintptr_t address = 0;
    std::shared_ptr<const Image> image;

    static Range copy(const void* source, size_t size, const Range* previous);
    void write(void* destination) const;
  };

  struct Chain {
    Range vertices, proxies;
  };

  void restore_chunks(BlockAllocator& allocator) const;
  void restore_header(Header& live) const;
  void restore_chains(TreeNode* nodes) const;

  FreeBlock* free_lists_[size_classes];
  std::vector<Range> chunks_;
  Range nodes_, moves_;
  std::vector<Chain> chains_;
  // All of the above by address, made by the first `read`.
  mutable std::vector<const Range*> index_;
};

}  // namespace simsnap::box2d

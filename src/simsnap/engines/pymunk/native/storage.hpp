// Refills the engine's containers, in memory that the engine can go on to grow and free.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <new>

#include "layout.hpp"

namespace munk {

template <class T>
T* allocate(size_t count) {
  void* memory = std::calloc(std::max<size_t>(count, 1), sizeof(T));
  if (!memory) throw std::bad_alloc();
  return static_cast<T*>(memory);
}

template <class T>
void push(Array<T>& array, T* item) {
  if (array.count == array.capacity) {
    T** larger = allocate<T*>(2 * size_t(array.capacity));
    std::copy_n(array.items, array.count, larger);
    std::free(array.items);
    array.items = larger;
    array.capacity *= 2;
  }
  array.items[array.count++] = item;
}

// Hands out a container's blocks again from the first, and frees those left over.
class Blocks {
 public:
  explicit Blocks(Array<void>& blocks) : blocks_(blocks) {}
  Blocks(const Blocks&) = delete;
  ~Blocks() {
    while (blocks_.count > taken_) std::free(blocks_.items[--blocks_.count]);
  }

  void* take() {
    if (taken_ == blocks_.count) push<void>(blocks_, allocate<char>(kBlockBytes));
    return blocks_.items[taken_++];
  }

 private:
  Array<void>& blocks_;
  int taken_ = 0;
};

template <class T>
class Pool {
 public:
  static constexpr size_t kPerBlock = kBlockBytes / sizeof(T);

  explicit Pool(Blocks& blocks) : blocks_(blocks) {}

  T* make(const T& value) {
    if (next_ == end_) {
      next_ = static_cast<T*>(blocks_.take());
      end_ = next_ + kPerBlock;
    }
    return new (next_++) T(value);
  }

  // Gives the rest of the last block to the engine, as a list chained through `link`.
  T* spare_list(auto link) const {
    for (T* item = next_; item != end_; ++item) link(*item) = item + 1 == end_ ? nullptr : item + 1;
    return next_ == end_ ? nullptr : next_;
  }

  void spare_into(Array<T>& array) const {
    array.count = 0;
    for (T* item = next_; item != end_; ++item) push(array, item);
  }

 private:
  Blocks& blocks_;
  T *next_ = nullptr, *end_ = nullptr;
};

// Empties a hash set and fills it again. Each item goes in front of its chain, as the newest.
template <class T>
class SetFiller {
  using Bin = typename HashSet<T>::Bin;

 public:
  SetFiller(HashSet<T>& set, unsigned size) : set_(set), blocks_(set.blocks()), bins_(blocks_) {
    if (size == set.size) {
      std::fill_n(set.table, size, nullptr);
    } else {
      Bin** table = allocate<Bin*>(size);
      std::free(set.table);
      set.table = table;
      set.size = size;
    }
    set.count = 0;
  }
  ~SetFiller() {
    set_.spare = bins_.spare_list([](Bin& bin) -> Bin*& { return bin.next; });
    if (layout.listed) set_.listed.newest = newest_;
  }

  // A size for a set whose table order is never read. The engine keeps `count` below the size.
  static unsigned any_size(const HashSet<T>& set, size_t count) {
    return count < set.size ? set.size : unsigned(2 * count + 1);
  }

  void add(T* item, uint64_t hash) {
    Bin*& chain = set_.table[hash % set_.size];
    chain = bins_.make({item, hash, chain, nullptr, newest_});
    if (newest_) newest_->newer = chain;
    newest_ = chain;
    ++set_.count;
  }

 private:
  HashSet<T>& set_;
  Blocks blocks_;
  Pool<Bin> bins_;
  Bin* newest_ = nullptr;
};

}  // namespace munk

// Numbers objects in the order met, to turn pointers into indices.
#pragma once

#include <bit>
#include <cstdint>

#include "library.hpp"

namespace munk {

constexpr int32_t kNone = -1;

// Open addressing, since `std::unordered_map` would allocate for each object on every save.
template <class T>
class Numbering {
 public:
  explicit Numbering(size_t expected = 0) {
    items_.reserve(expected);
    slots_.resize(std::bit_ceil(2 * expected + 8), kNone);
  }

  const Vector<T*>& items() const { return items_; }
  int32_t size() const { return int32_t(items_.size()); }
  T* operator[](size_t index) const { return items_[index]; }

  // The item's number, which is the next one if the item is new.
  int32_t add(T* item) {
    int32_t& slot = slots_[place(item)];
    if (slot != kNone) return slot;
    slot = size();
    items_.push_back(item);
    if (2 * items_.size() > slots_.size()) grow();
    return size() - 1;
  }

  int32_t find(const T* item) const { return slots_[place(item)]; }

  // The number of an item that has to be known; `kNone` for null.
  int32_t of(const T* item) const {
    int32_t number = find(item);
    if (number == kNone && item) {
      throw Unsupported(
          "the engine's space refers to an object that the pymunk.Space does not hold; "
          "add and remove objects through pymunk.Space only");
    }
    return number;
  }

 private:
  size_t place(const T* item) const {
    size_t mask = slots_.size() - 1;
    size_t at = (uintptr_t(item) * 0x9E3779B97F4A7C15 >> 32) & mask;
    while (slots_[at] != kNone && items_[slots_[at]] != item) at = (at + 1) & mask;
    return at;
  }

  void grow() {
    slots_.assign(2 * slots_.size(), kNone);
    for (int32_t number = 0; number < size(); ++number) slots_[place(items_[number])] = number;
  }

  Vector<T*> items_;
  Vector<int32_t> slots_;
};

}  // namespace munk

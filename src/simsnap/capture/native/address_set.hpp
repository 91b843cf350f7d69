// A set of non-null addresses, open-addressed so that a look-up touches one cache line.
#pragma once

#include <bit>
#include <cstdint>
#include <utility>

#include "recycling.hpp"

namespace simsnap {

class AddressSet {
 public:
  explicit AddressSet(size_t expected) : table_(std::bit_ceil(4 * expected + 64)) {}

  size_t size() const { return size_; }
  bool contains(uintptr_t address) const { return table_[place_of(address)] != 0; }

  // False if it was there already.
  bool insert(const void* pointer) { return insert(reinterpret_cast<uintptr_t>(pointer)); }
  bool insert(uintptr_t address) {
    uintptr_t& place = table_[place_of(address)];
    if (place) return false;
    place = address;
    if (++size_ * 2 >= table_.size()) grow();
    return true;
  }

 private:
  size_t place_of(uintptr_t address) const {
    size_t mask = table_.size() - 1;
    size_t at = address * 0x9E3779B97F4A7C15ull >> 32 & mask;
    while (table_[at] && table_[at] != address) at = (at + 1) & mask;
    return at;
  }

  void grow() {
    auto old = std::exchange(table_, Vector<uintptr_t>(4 * table_.size()));
    for (uintptr_t address : old) {
      if (address) table_[place_of(address)] = address;
    }
  }

  Vector<uintptr_t> table_;
  size_t size_ = 0;
};

}  // namespace simsnap

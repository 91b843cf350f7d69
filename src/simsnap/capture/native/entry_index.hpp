// Finds an object's entry in a capture.
#pragma once

#include <bit>

#include "capture.hpp"

namespace simsnap {

class EntryIndex {
 public:
  static constexpr uint32_t kNone = ~0u;

  // With `room` for that many objects besides, which `add` numbers after the entries.
  explicit EntryIndex(const Capture& capture, size_t room = 0)
      : table_(std::bit_ceil(3 * (capture.entries.size() + room) + 8)) {
    for (const Entry& entry : capture.entries) add(entry.object);
  }

  void add(const void* object) { table_[place_of(object)] = {object, size_++}; }

  // Never follows `object`, so any address may be asked for.
  uint32_t operator[](const void* object) const { return table_[place_of(object)].entry; }

 private:
  size_t place_of(const void* object) const {
    size_t mask = table_.size() - 1;
    size_t at = reinterpret_cast<uintptr_t>(object) * 0x9E3779B97F4A7C15ull >> 32 & mask;
    while (table_[at].object && table_[at].object != object) at = (at + 1) & mask;
    return at;
  }

  struct Place {
    const void* object = nullptr;
    uint32_t entry = kNone;
  };
  Vector<Place> table_;
  uint32_t size_ = 0;
};

}  // namespace simsnap

// Bullet's objects in a connection's heap. Every address here comes from the engine itself.
//
// The offsets in this folder are those of PyBullet 3.2.5 to 3.2.7 on x86-64, in double precision, as
// the debugging information in PyPI's wheels gives them.
#pragma once

#include <map>

#include "../call.hpp"
#include "errors.hpp"

namespace simsnap::bullet {

using Address = uintptr_t;
using Addresses = std::vector<Address>;
using Integers = std::vector<int>;

// The world has something that fields do not cover. The cause completes "replay because".
struct Unreachable : Error {
  explicit Unreachable(const std::string& cause)
      : Error("simsnap.engines.pybullet._native", "Unreachable", cause) {}
};

// Reads and writes the heap as it is now, and calls Bullet's own functions on it.
struct Memory {
  Connection& connection;

  template <class T>
  std::span<T> view(Address address, size_t count) const {
    auto* first = reinterpret_cast<T*>(address);
    if (count && !(connection.opened_early ? address >= 4096 : connection.heap.contains(first))) {
      throw Unreachable("an object of Bullet's is not where simsnap expects it");
    }
    return {first, count};
  }
  Address& pointer(Address address) const { return view<Address>(address, 1)[0]; }
  int& integer(Address address) const { return view<int>(address, 1)[0]; }
  bool& flag(Address address) const { return view<bool>(address, 1)[0]; }
  // The pointer at `offset` in each of `objects`.
  Addresses follow(Addresses objects, size_t offset) const;

  std::string_view class_of(Address object) const;
  // Gives the object, which must be of one of these classes.
  Address expect(Address object, std::string_view name, std::string_view other = {}) const;

  Address call(std::string_view symbol, std::array<Address, 6> arguments) const;
  // Calls a method without parameters by its mangled name, such as "D1" for the destructor.
  void call_method(Address object, const char* method) const;
  // Zeros, from Bullet's aligned allocator.
  Address allocate(size_t size) const { return call("_Z22btAlignedAllocInternalmi", {size, 16}); }
  void free(Address block) const { call("_Z21btAlignedFreeInternalPv", {block}); }

  // btAlignedObjectArray and b3AlignedObjectArray.
  size_t length(Address array) const { return integer(array + 4); }
  Address element(Address array, size_t size, size_t index) const {
    return pointer(array + 16) + size * index;
  }
  Addresses elements(Address array, size_t size) const;
  template <class T>
  std::span<T> items(Address array) const {
    return view<T>(element(array, 0, 0), length(array));
  }
  Addresses pointers(Address array) const { return follow(elements(array, 8), 0); }
  void set_pointers(Address array, const Addresses& values) const;
  // Gives an array of plain data another length. What fits is kept.
  void resize(Address array, size_t size, size_t new_length) const;

  // btHashMap and b3HashMap are four such arrays.
  static constexpr size_t map_buckets = 0, map_next = 32, map_values = 64, map_keys = 96;
  // The keys of a map with integer keys, in the map's order.
  Integers keys(Address map) const;
  // The address of each value, by its key.
  std::map<int, Address> by_key(Address map, size_t value_size) const;
  // Puts the entries in the order of `wanted`, which has all keys.
  void reorder(Address map, size_t value_size, const Integers& wanted) const;
};

// How much larger a std::string is than in PyPI's wheel, which has the old C++ ABI.
inline size_t string_growth() { return string_size() - 8; }

template <class Items>
Items sorted(Items items) {
  std::sort(items.begin(), items.end());
  return items;
}

template <class T, class More>
void append(std::vector<T>& items, const More& more) {
  items.insert(items.end(), more.begin(), more.end());
}

}  // namespace simsnap::bullet

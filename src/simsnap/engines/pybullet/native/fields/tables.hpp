// Tables of plain numbers, on their way out of a world or into one. layout.py has their columns.
#pragma once

#include <climits>
#include <cstring>

#include "memory.hpp"

namespace simsnap::bullet {

// For each byte of a table's row: where it is in the object, whether it is written and not only
// compared, and whether it is a bool. Tables are numbered in the order of these calls.
void define_table(const std::string& name, const Integers& places, const Integers& written,
                  const Integers& flags);

[[noreturn]] void damaged(std::string_view table, const std::string& how);
void require_within(std::string_view table, int value, long low, long end);
void require_distinct(std::string_view table, Integers values);

// The place of each object in a list, by its address. Null is at -1.
class Places {
 public:
  explicit Places(const Addresses& objects);
  int operator[](Address object) const;
  Integers of(const Addresses& objects) const;

 private:
  std::vector<std::pair<Address, int>> sorted_;
};

// One function describes a part of the world for both directions: each method here either reads
// the world into a table, or checks a table, which is untrusted, and writes it into the world.
class Tables {
 public:
  static constexpr size_t any = SIZE_MAX;

  // To be filled from the world.
  explicit Tables(const Memory& memory);
  // To be written into it.
  Tables(const Memory& memory, std::vector<std::string> given);

  const bool writing;
  std::vector<std::string> bytes;

  // A row for each object.
  void rows(std::string_view name, const Addresses& objects);
  // The numbers in these buffers, one after another.
  void numbers(std::string_view name, const std::vector<std::span<double>>& buffers);
  // The order in which an array of pointers has `objects`.
  void order(std::string_view name, Address array, const Addresses& objects);
  // The order in which a map has the keys `all`.
  void order_of_keys(std::string_view name, Address map, size_t value_size, const Integers& all);

  // Only when reading: makes a table of these values.
  template <class T>
  void put(std::string_view name, const std::vector<T>& values) {
    auto* first = reinterpret_cast<const char*>(values.data());
    if (!writing) table(name).assign(first, first + sizeof(T) * values.size());
  }
  // The rest are for writing.
  size_t count(std::string_view name, size_t expected = any);
  template <class T>
  std::span<const T> given(std::string_view name, size_t expected = any) {
    return {reinterpret_cast<const T*>(table(name).data()), count(name, expected)};
  }
  Integers indices(std::string_view name, long low, long end, size_t expected = any);
  // The indices of all `size` items, each once.
  Integers permutation(std::string_view name, size_t size);
  // Where a row has the member at `offset` of its object.
  char* member(std::string_view name, size_t row, size_t offset);
  int integer(std::string_view name, size_t row, size_t offset);
  // Some flags tell Bullet what class an object has, so only the bits of `settable` may change.
  void require_same_bits(std::string_view name, const Addresses& objects, size_t offset, int settable);

  // Throws unless the tables that were read back are the same as these.
  void require_equal(const std::vector<std::string>& found) const;

 private:
  std::string& table(std::string_view name);

  const Memory& memory_;
};

}  // namespace simsnap::bullet

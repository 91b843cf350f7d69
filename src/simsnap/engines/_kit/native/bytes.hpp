// Moves plain data between C++ and Python's bytes.
#pragma once

#include <nanobind/nanobind.h>

#include <cstddef>
#include <iterator>

namespace simsnap {

// A copy of the items of a string, vector, array or span.
template <class Items>
nanobind::bytes to_bytes(const Items& items) {
  const void* start = std::data(items);
  return nanobind::bytes(start, std::size(items) * sizeof(*std::data(items)));
}

// Bytes that `fill(char*)` writes before Python sees them, which saves a copy.
template <class Fill>
nanobind::bytes filled_bytes(size_t size, Fill fill) {
  nanobind::bytes bytes(static_cast<const char*>(nullptr), size);
  fill(const_cast<char*>(bytes.c_str()));
  return bytes;
}

}  // namespace simsnap

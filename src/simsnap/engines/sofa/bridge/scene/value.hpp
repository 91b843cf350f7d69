// A value on its way to or from Python.
#pragma once

#include <string>

#include "wire.hpp"

namespace simsnap {

struct Value {
  // A NumPy type such as "f8"; or "text"; or "shown", for text that cannot be read back.
  std::string dtype;
  // Numbers in each row of a list, or 0 for a value of fixed size.
  int64_t width = 0;
  std::string bytes;

  bool is_numeric() const { return dtype != "text" && dtype != "shown"; }

  static Value take(Request& request) { return {request.text(), request.number(), request.text()}; }
  void put(Reply& reply) const { reply.add(dtype).add(width).add(bytes); }
};

}  // namespace simsnap

// A set's order, now and after later insertions, follows from where its keys and the marks of
// removed keys stand in its table. That layout is therefore state.
#pragma once

#include <span>

#include "rule.hpp"

namespace simsnap {

// Appends the layout and returns the keys in order, borrowed.
std::vector<PyObject*> read_set(PyObject* set, std::vector<char>& layout);

// Makes `keys` the contents. The layout, which is untrusted, is taken only if every key can be
// found under it; that fails where hashes differ from those at the save.
void write_set(PyObject* set, std::span<PyObject* const> keys, std::span<const char> layout);

}  // namespace simsnap

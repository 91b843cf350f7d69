// Matches the objects of a capture with those of another instance, by attribute path.
#pragma once

#include <unordered_map>

#include "entry_index.hpp"

namespace simsnap {

// Thrown wherever a case is not plain. The restore or the copy then goes through the tree, which
// knows every case and can explain every refusal.
[[noreturn]] void needs_tree(const char* why);

// Whether a reference that has no entry is to something left alone or excluded, not to a value.
bool is_left_out(PyObject* object);

class Pairing {
 public:
  // With no other instance, as for a copy.
  explicit Pairing(const Capture& saved);
  void match(const Capture& live);

  const Capture& saved;
  const EntryIndex index;
  // For each saved entry, the live object at its place, or null. The live capture holds it.
  std::vector<PyObject*> partners;
  // What the live simulation has where the saved one has something that is left alone.
  std::unordered_map<PyObject*, PyObject*> kept;
  // Likewise at each excluded place, by its index in `saved.references`.
  std::unordered_map<size_t, PyObject*> excluded;
};

}  // namespace simsnap

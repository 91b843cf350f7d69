// The entries of a world's members, which consecutive captures share instead of copying them.
//
// A world may hold thousands of Python objects whose attributes seldom change. Saving and restoring
// in place only compare them with these entries. All else works on `expanded`.
#pragma once

#include "address_set.hpp"
#include "capture.hpp"

namespace simsnap {

struct SharedMembers {
  // `references` are the world's. `protocols.py` says what its adapter promises.
  SharedMembers(nb::handle world, nb::dict references);

  // Whether the member still has the class and the attributes of its entry.
  bool is_unchanged(size_t member) const;

  // Null stands for the world in its references and states, so that it is not kept alive.
  Capture capture;
  Run items;  // the world's references
  AddressSet members;
  // What the references of the world and of its members lead to, besides members.
  std::vector<PyObject*> others;
  Vector<Py_ssize_t> dict_sizes;
  // So many members have changed that new entries would pay.
  bool is_outdated = false;
};

// The capture as it would be without shared members: itself, or one that borrows from it.
nb::object expanded(nb::handle capture);

void bind_shared_members(nb::module_& module);

}  // namespace simsnap

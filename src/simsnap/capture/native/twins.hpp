// Hands a capture's state to other objects in this process, without the tree. It is the `Twins`
// of protocols.py.
#pragma once

#include "pairing.hpp"

namespace simsnap {

class Twins {
 public:
  // `rules` answers what the capture does not; see twin/rules.py. The caller keeps `saved` alive.
  Twins(Capture& saved, nb::object rules);

  // Makes this a restore into the simulation that `live` captures, not a copy.
  void match(Capture& live);
  // The live objects that will be written to or dropped, and that the program holds outside the
  // simulation, each with its number of such references.
  nb::list held_outside(const Capture& live) const;
  // Writes everything, and returns the root's twin.
  nb::object write();

  nb::object of(nb::handle object);
  bool has(nb::handle object) const { return pairing_.index[object.ptr()] != EntryIndex::kNone; }
  void assign(nb::handle object, nb::handle twin);
  nb::object partner_of(nb::handle object) const;
  nb::object state_of(nb::handle object) const;
  nb::object references_of(nb::handle object) const;
  void after(nb::object finish) { finishers_.push_back(std::move(finish)); }

 private:
  uint32_t entry_of(nb::handle object) const;
  nb::object of_place(size_t reference);
  nb::object of_integer(nb::handle number);
  nb::object make(uint32_t at);
  nb::object make_adapted(const Entry& entry, PyObject* partner);
  nb::object make_tuple(const Entry& entry, PyObject* partner);
  nb::object make_array(uint32_t at);
  bool is_shared(uint32_t at);
  bool is_constant(PyObject* object) const;
  Run translate(Run run, Capture& into);

  Pairing pairing_;
  const Capture& saved_;
  nb::object rules_, constants_;
  const Capture* live_ = nullptr;
  bool has_addresses_ = false;
  std::vector<nb::object> twins_, finishers_;
  std::vector<bool> is_started_;
  // The entries whose twins have yet to get their attributes and items.
  std::vector<uint32_t> unfilled_;
  // New memory for the views of arrays that the capture does not hold.
  std::unordered_map<PyObject*, nb::object> memory_;
};

void bind_twins(nb::module_& module);

}  // namespace simsnap

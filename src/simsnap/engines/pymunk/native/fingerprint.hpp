// Tells cheaply whether a space still has the same objects, joined in the same way.
#pragma once

#include "wrappers.hpp"

namespace munk {

// Notes each place that the functions of `roster.hpp` read, and what was there. Going through flat
// lists is quicker than following the pointers again.
class Fingerprint {
 public:
  Fingerprint() = default;
  explicit Fingerprint(nb::handle space);
  bool matches(nb::handle space) const;

  // For the garbage collector.
  const Vector<nb::object>& objects() const { return objects_; }

 private:
  using Entries = std::vector<PyObject*>;
  struct Item {
    PyObject* dict;
    Py_ssize_t position;
    PyObject *key, *value;
  };
  struct Place {
    const void* address;
    uint64_t bits;
  };

  nb::object note(const Attributes& own, const Attribute& attribute);
  template <class T>
  T* note_pointer(const Attributes& own, const Attribute& attribute);
  void note_version(PyObject* dict);
  Attributes note_dict(nb::handle object);
  void note_entries(nb::handle container);
  bool dicts_match() const;
  void note_body(nb::handle object);
  void note_shape(nb::handle object);
  void note_constraint(nb::handle object);

  const Space* space_ = nullptr;
  // The space's lists are looked up anew. Holding them would keep alive what they come to hold.
  std::vector<std::pair<const Attribute*, Entries>> of_space_;
  Vector<Item> items_;
  std::vector<std::pair<PyObject*, Entries>> sets_;
  // In order: a place is read only if those before it show that its memory is still there.
  Vector<Place> in_python_, in_engine_;
  // While these stay, so do `items_` and `in_python_`. Empty from Python 3.12 on.
  mutable Vector<Place> versions_;
  Vector<Place> dict_slots_;
  Vector<nb::object> objects_;
};

}  // namespace munk

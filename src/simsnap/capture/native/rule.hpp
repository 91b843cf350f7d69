// How the walk treats each class. Python decides (see rules.py); this remembers.
#pragma once

#include <nanobind/nanobind.h>

#include <memory>
#include <vector>

namespace simsnap {

namespace nb = nanobind;

enum class Kind {
  Atom,     // immutable, or code: the reference is all there is to keep
  Alone,    // not state
  Unknown,  // native, and nobody answers for it
  Module,   // each one has a rule of its own
  Object,
  Tuple,
  List,
  Dict,
  Set,
  FrozenSet,
  Array,
  Buffer,   // a fixed run of bytes
  Pointer,  // a buffer that holds an address
  Adapted,
};

struct Slot {
  nb::object name;
  Py_ssize_t offset;
};

struct Rule {
  explicit Rule(nb::object source);

  nb::object source;
  nb::object cls;
  Kind kind;
  bool has_dict;
  bool fallible;
  bool last;
  bool owns_addresses;
  std::vector<Slot> slots;
  // Each of these is null where there is nothing to skip or to call.
  nb::object hidden, save, owner, held_by, ready, restore, save_hook, load_hook;

  bool hides(PyObject* name) const { return hidden && PySet_Contains(hidden.ptr(), name) == 1; }
};

using RulePtr = std::shared_ptr<const Rule>;

void set_classifier(nb::object classify);
void forget_rules();
// May run Python code. The result is valid until the next call.
const RulePtr& rule_for(PyObject* object);

inline bool is_scalar(PyObject* object) {
  PyTypeObject* type = Py_TYPE(object);
  return type == &PyUnicode_Type || type == &PyFloat_Type || type == &PyLong_Type ||
         type == &PyBool_Type || object == Py_None;
}

inline nb::object checked(PyObject* result) {
  if (!result) throw nb::python_error();
  return nb::steal(result);
}

inline void check(int status) {
  if (status < 0) throw nb::python_error();
}

}  // namespace simsnap

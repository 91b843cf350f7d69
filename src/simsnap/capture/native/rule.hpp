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

struct Rule;
using RulePtr = std::shared_ptr<const Rule>;

struct Rule {
  explicit Rule(nb::object source);

  nb::object source;
  nb::object cls;
  Kind kind;
  bool has_dict;
  bool fallible;
  bool last;
  bool owns_addresses;
  bool is_engine;
  bool stays;
  bool uses_globals;
  bool fixed;
  bool is_data;
  // Instances of which `is_exempt` is true follow the rule `exempt` instead.
  nb::object is_exempt;
  RulePtr exempt;
  std::vector<Slot> slots;
  std::vector<nb::object> hidden;  // interned
  // Each of these is null where there is nothing to call.
  nb::object save, owner, held_by, ready, restore, save_hook, load_hook;
  nb::object transfer, check_sharing, is_definition, allocate, held;

  // Whether the object is part of the program's code, as a top-level function is.
  bool defines(PyObject* object) const {
    return is_definition && is_definition(nb::handle(object)).is(Py_True);
  }

  bool hides(PyObject* name) const {
    if (hidden.empty() || !PyUnicode_Check(name)) return false;
    // Nearly every attribute's name is interned, and then its address tells.
    bool interned = PyUnicode_CHECK_INTERNED(name);
    for (const nb::object& each : hidden) {
      if (each.is(name) || (!interned && PyUnicode_Compare(each.ptr(), name) == 0)) return true;
    }
    return false;
  }
};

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

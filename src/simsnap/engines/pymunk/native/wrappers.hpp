// From Pymunk's Python objects to the engine's structures.
#pragma once

#include "library.hpp"
#include "objects.hpp"

namespace munk {

namespace nb = nanobind;

// What a weak reference or proxy leads to, or None once that is gone. Others stand for themselves.
inline nb::object target(nb::handle reference) {
  return PyWeakref_Check(reference.ptr()) ? simsnap::referent(reference) : nb::borrow(reference);
}

// Calls `visit(key, value)` for each item of a dict, which must not change meanwhile.
void each_item(PyObject* dict, auto visit) {
  PyObject *key, *value;
  Py_ssize_t at = 0;
  for (Py_ssize_t left = PyDict_GET_SIZE(dict); left-- && PyDict_Next(dict, &at, &key, &value);) {
    visit(key, value);
  }
}

// An object and its `__dict__`, to look up several attributes in.
struct Attributes {
  Attributes(nb::handle its_object)
      : object(its_object), dict(nb::steal(PyObject_GenericGetDict(object.ptr(), nullptr))) {
    if (!dict) throw nb::python_error();
  }
  Attributes(const nb::object& its_object) : Attributes(nb::handle(its_object)) {}

  nb::handle object;
  nb::object dict;
};

// An attribute of Pymunk's own, reached past any hooks of a user's subclass.
class Attribute {
 public:
  explicit Attribute(const char* text) : text_(text) {}

  nb::handle name() const { return name_ ? name_ : name_ = PyUnicode_InternFromString(text_); }

  nb::object of(const Attributes& own) const {
    PyObject* found = PyDict_GetItemWithError(own.dict.ptr(), name().ptr());
    return found ? nb::borrow(found) : inherited_by(own.object);
  }

  void set(nb::handle object, nb::handle value) const {
    if (PyObject_GenericSetAttr(object.ptr(), name().ptr(), value.ptr())) throw nb::python_error();
  }

  [[noreturn]] void refuse_overwritten() const {
    throw Unsupported(std::string("Pymunk's own attribute ") + text_ +
                      " was overwritten; give yours another name");
  }

  nb::object target_of(const Attributes& own) const { return target(of(own)); }

 private:
  nb::object inherited_by(nb::handle object) const {
    if (PyObject* found = PyObject_GenericGetAttr(object.ptr(), name().ptr()))
      return nb::steal(found);
    PyErr_Clear();
    throw Unsupported(std::string("a Pymunk object lacks ") + text_ + "; call its __init__ first");
  }

  const char* text_;
  mutable PyObject* name_ = nullptr;
};

namespace attributes {
inline Attribute space("_space"), body("_body"), shape("_shape"), constraint("_constraint"),
    handler("_handler"), shapes("_shapes"), constraints("_constraints"), data("data"), a("_a"),
    b("_b"), locked("_locked"), static_body("_static_body"), bodies("_bodies"),
    handlers("_handlers"), removed_shapes("_removed_shapes"), bodies_to_check("_bodies_to_check"),
    remove("_remove");
}

// The head of a cffi pointer object. cffi has no C interface that reads one, and its Python call
// would cost more than the rest of a save. `layout_check.py` proves the reading on samples.
struct CData {
  PyObject_HEAD PyObject* type;
  void* address;

  static inline PyTypeObject* base_class;
  template <class T>
  static inline PyObject* type_for;
};

template <class T>
T* pointer_in(const Attributes& own, const Attribute& attribute) {
  nb::object value = attribute.of(own);
  auto* cdata = reinterpret_cast<CData*>(value.ptr());
  bool is_cdata = PyObject_TypeCheck(value.ptr(), CData::base_class);
  if (!is_cdata || cdata->type != CData::type_for<T> || !cdata->address) {
    attribute.refuse_overwritten();
  }
  return static_cast<T*>(cdata->address);
}

inline Space* space_in(nb::handle object) { return pointer_in<Space>(object, attributes::space); }
inline Body* body_in(nb::handle object) { return pointer_in<Body>(object, attributes::body); }
inline Shape* shape_in(nb::handle object) { return pointer_in<Shape>(object, attributes::shape); }
inline Constraint* constraint_in(nb::handle object) {
  return pointer_in<Constraint>(object, attributes::constraint);
}

}  // namespace munk

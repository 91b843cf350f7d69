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

// An attribute of Pymunk's own, reached past any hooks of a user's subclass.
class Attribute {
 public:
  explicit Attribute(const char* text) : text_(text) {}

  nb::handle name() const { return name_ ? name_ : name_ = PyUnicode_InternFromString(text_); }

  nb::object of(nb::handle object) const {
    nb::object dict = nb::steal(PyObject_GenericGetDict(object.ptr(), nullptr));
    if (!dict) throw nb::python_error();
    if (PyObject* own = PyDict_GetItemWithError(dict.ptr(), name().ptr())) return nb::borrow(own);
    if (PyObject* inherited = PyObject_GenericGetAttr(object.ptr(), name().ptr()))
      return nb::steal(inherited);
    PyErr_Clear();
    throw Unsupported(std::string("a Pymunk object lacks ") + text_ + "; call its __init__ first");
  }

  void set(nb::handle object, nb::handle value) const {
    if (PyObject_GenericSetAttr(object.ptr(), name().ptr(), value.ptr())) throw nb::python_error();
  }

  [[noreturn]] void refuse_overwritten() const {
    throw Unsupported(std::string("Pymunk's own attribute ") + text_ +
                      " was overwritten; give yours another name");
  }

  nb::object target_of(nb::handle object) const { return target(of(object)); }

 private:
  const char* text_;
  mutable PyObject* name_ = nullptr;
};

namespace attributes {
inline Attribute space("_space"), body("_body"), shape("_shape"), constraint("_constraint"),
    handler("_handler"), shapes("_shapes"), constraints("_constraints"), data("data"), a("_a"),
    b("_b"), locked("_locked"), static_body("_static_body");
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
T* pointer_in(nb::handle object, const Attribute& attribute) {
  nb::object value = attribute.of(object);
  auto* cdata = reinterpret_cast<CData*>(value.ptr());
  if (!PyObject_TypeCheck(value.ptr(), CData::base_class) || cdata->type != CData::type_for<T> ||
      !cdata->address) {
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

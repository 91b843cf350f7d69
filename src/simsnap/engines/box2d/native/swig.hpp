// The structures of SWIG's runtime, versions 4 and 5, by which proxies point into Box2D.
#pragma once

#include <Python.h>

namespace simsnap::box2d {

struct SwigClass {
  PyObject* python_class;
  // Called with `new_arguments` for each proxy that the engine hands out.
  PyObject *new_proxy, *new_arguments;
  // Called when a proxy that owns its object goes.
  PyObject* destroy;
  int destroy_takes_tuple;
};

struct SwigType {
  const char *name, *readable_name;
  void *dynamic_cast_function, *casts;
  SwigClass* proxies;
  int owns_proxies;
};

struct SwigModule {
  SwigType** types;
  size_t type_count;
  SwigModule* next;
};

// A proxy's attribute `this`.
struct SwigPointer {
  PyObject_HEAD void* address;
  SwigType* type;
  int owns;
  // The same object as another base, in a class that has several.
  SwigPointer* next;
};

inline PyTypeObject* swig_pointer_type;
inline PyObject* this_name;

// Borrowed from the proxy. Null if it has none, as before its `__init__` has run.
inline SwigPointer* find_pointer(PyObject* proxy) {
  PyObject* found = PyObject_GenericGetAttr(proxy, this_name);
  if (!found) {
    PyErr_Clear();
    return nullptr;
  }
  bool usable = Py_TYPE(found) == swig_pointer_type && Py_REFCNT(found) > 1;
  Py_DECREF(found);
  return usable ? reinterpret_cast<SwigPointer*>(found) : nullptr;
}

}  // namespace simsnap::box2d

// Helpers for Python objects that nanobind lacks.
#pragma once

#include <nanobind/nanobind.h>

namespace simsnap {

// The target of a weak reference, or None.
inline nanobind::object referent(nanobind::handle reference) {
#if PY_VERSION_HEX >= 0x030D0000
  PyObject* alive;
  return PyWeakref_GetRef(reference.ptr(), &alive) > 0 ? nanobind::steal(alive) : nanobind::none();
#else
  return nanobind::borrow(PyWeakref_GetObject(reference.ptr()));
#endif
}

// Holds the garbage collector back, since the finalizers that it runs may call the engine.
class NoCollection {
 public:
  NoCollection() : was_enabled_(PyGC_Disable()) {}
  NoCollection(const NoCollection&) = delete;
  ~NoCollection() {
    if (was_enabled_) PyGC_Enable();
  }

 private:
  bool was_enabled_;
};

}  // namespace simsnap

// Checks that a build of ALE is laid out as expected, before anything is read through it.
#pragma once

#include <nanobind/nanobind.h>

#include <cstring>
#include <string>

#include "address_space.hpp"
#include "errors.hpp"

namespace simsnap {

// Throws Unsupported, naming `what`, unless the fact holds.
inline void confirm(bool holds, const char* what) {
  if (holds) return;
  throw Unsupported(std::string("the ") + what +
                    " in this build of ALE is not laid out as simsnap expects");
}

// Follows the pointers in one family of the engine's structures. Until those have been confirmed
// once, it asks the system whether each can be read.
struct Follower {
  bool is_confirmed = false;

  template <typename T>
  T& operator()(T* pointer, const char* what, size_t count = 1) const {
    confirm(is_confirmed || is_readable(pointer, count * sizeof(T)), what);
    return *pointer;
  }
};

// The C++ object inside a Python one. ALE was bound with pybind11 before 0.12, and is with a
// nanobind of its own since.
template <typename T>
T& inside(nanobind::handle object, const Follower& follow) {
  char* instance = reinterpret_cast<char*>(object.ptr());
  PyTypeObject* type = Py_TYPE(object.ptr());
  if (std::strcmp(Py_TYPE(type)->tp_name, "pybind11_type") == 0) {
    struct Instance {
      PyObject head;
      T* value;
      void *holder[2], *weak_references;
      bool owned : 1, has_one_base : 1;
    };
    confirm(reinterpret_cast<Instance*>(instance)->has_one_base, "Python object");
    return follow(reinterpret_cast<Instance*>(instance)->value, "Python object");
  }
  int32_t offset;
  std::memcpy(&offset, instance + sizeof(PyObject), sizeof offset);
  confirm(offset > int32_t(sizeof(PyObject)) && offset + sizeof(T) <= size_t(type->tp_basicsize),
          "Python object");
  return *reinterpret_cast<T*>(instance + offset);
}

}  // namespace simsnap

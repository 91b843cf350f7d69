#include "arrays.hpp"

#include <algorithm>
#include <cstring>

namespace nb = nanobind;

namespace simsnap::mujoco {
namespace {

// An array's memory, if that is contiguous.
struct Memory : Py_buffer {
  bool is_held;

  Memory(PyObject* array, int flags) : is_held(!PyObject_GetBuffer(array, this, flags | PyBUF_ND)) {
    if (!is_held) PyErr_Clear();
  }
  Memory(const Memory&) = delete;
  ~Memory() {
    if (is_held) PyBuffer_Release(this);
  }
};

// The names that have no fitting entry in `saved`, or for which `handle` returns false.
template <class Handle>
nb::list unhandled(const nb::dict& saved, const nb::dict& live, int flags, Handle handle) {
  nb::object dtype = nb::steal(PyUnicode_InternFromString("dtype"));
  auto is_handled = [&](PyObject* theirs, PyObject* ours) {
    if (!theirs || Py_TYPE(theirs) != Py_TYPE(ours)) return false;
    if (!nb::getattr(theirs, dtype).equal(nb::getattr(ours, dtype))) return false;
    Memory from(theirs, 0), to(ours, flags);
    return from.is_held && to.is_held &&
           std::equal(from.shape, from.shape + from.ndim, to.shape, to.shape + to.ndim) &&
           handle(to.buf, from.buf, to.len);
  };
  nb::list names;
  for (auto [name, array] : live) {
    if (!is_handled(PyDict_GetItem(saved.ptr(), name.ptr()), array.ptr())) names.append(name);
  }
  return names;
}

}  // namespace

nb::list differing(const nb::dict& saved, const nb::dict& live) {
  return unhandled(saved, live, 0, [](void* ours, void* theirs, size_t size) {
    return std::memcmp(ours, theirs, size) == 0;
  });
}

nb::list fill(const nb::dict& saved, const nb::dict& live) {
  return unhandled(saved, live, PyBUF_WRITABLE, [](void* ours, void* theirs, size_t size) {
    std::memmove(ours, theirs, size);
    return true;
  });
}

}  // namespace simsnap::mujoco

// Reads and makes the tree's frozen dataclasses through their slots.
#pragma once

#include <nanobind/nanobind.h>

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#define NPY_TARGET_VERSION NPY_1_23_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL simsnap_formats_numpy
#ifndef SIMSNAP_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include <array>
#include <span>
#include <string>

namespace simsnap {

namespace nb = nanobind;

// Becomes a FormatError.
struct Malformed {
  std::string cause;
};

inline nb::object owned(PyObject* made) {
  if (!made) throw nb::python_error();
  return nb::steal(made);
}

inline std::span<PyObject*> items(nb::handle tuple) {
  return {PySequence_Fast_ITEMS(tuple.ptr()), size_t(PyTuple_GET_SIZE(tuple.ptr()))};
}

// A dataclass with `N` slots.
template <size_t N>
struct Class {
  PyTypeObject* type;
  std::array<Py_ssize_t, N> offsets;

  bool has(PyObject* object) const { return PyObject_TypeCheck(object, type); }

  std::array<PyObject*, N> fields(PyObject* object) const {
    if (!has(object)) {
      throw Malformed{std::string("a ") + Py_TYPE(object)->tp_name + " stands for a " +
                      type->tp_name};
    }
    std::array<PyObject*, N> found;
    for (size_t i = 0; i < N; ++i) {
      if (!(found[i] = slot(object, i))) throw Malformed{"a part of the tree is not initialised"};
    }
    return found;
  }

  // `kind` is `type` or a subclass.
  nb::object make(PyTypeObject* kind, const std::array<nb::handle, N>& values) const {
    nb::object made = owned(kind->tp_alloc(kind, 0));
    for (size_t i = 0; i < N; ++i) slot(made.ptr(), i) = values[i].inc_ref().ptr();
    return made;
  }

 private:
  PyObject*& slot(PyObject* object, size_t i) const {
    return *reinterpret_cast<PyObject**>(reinterpret_cast<char*>(object) + offsets[i]);
  }
};

// The order of a node's fields here, which is that of a file.
enum NodeField { kName, kClassname, kData, kLinks, kInternal, kComponents, kChildren };

struct Model {
  Class<3> datum, link;  // name, type, value
  Class<7> node;
  PyTypeObject *component, *asset;
  size_t tree_depth, tuple_depth, smallest_block;
};
extern Model model;

// MessagePack's extension types that are read and written here. Python does the others.
enum Extension { kArray = 1, kScalar = 3 };

// Whether the dtype is of plain numbers, which need no check and have no padding.
inline bool is_plain(PyArray_Descr* dtype) {
  int type = dtype->type_num;
  return PyTypeNum_ISNUMBER(type) && type != NPY_LONGDOUBLE && type != NPY_CLONGDOUBLE &&
         PyArray_ISNBO(dtype->byteorder);
}

void check_depth(size_t depth);
void check_tuple_depth(size_t depth);

nb::tuple encode_tree(nb::handle root, nb::handle layout_number, nb::handle extension);
nb::object decode_tree(nb::bytes tree, nb::handle layout_of, nb::handle extension, nb::set assets);

}  // namespace simsnap

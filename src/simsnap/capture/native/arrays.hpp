// The contents of a NumPy array, and the layout that they had.
#pragma once

#include <span>

#include "image.hpp"
#include "rule.hpp"

namespace simsnap {

void import_numpy();
bool is_array(PyObject* object);
bool is_exact_array(PyObject* object);
bool owns_memory(PyObject* object);
const char* memory_of(PyObject* array);
// As many bytes as the array has, not yet written to.
nb::object memory_like(PyObject* array);
bool holds_objects(PyObject* array);
// The array that this one is a view of; null for anything else.
PyObject* memory_owner(PyObject* object);
// An array's base, and the objects in it if it owns them.
std::vector<PyObject*> array_referents(PyObject* object);

class SavedArray {
 public:
  // Appends the shape, the strides and small contents to `bytes`; the rest take that run back.
  SavedArray(PyObject* array, std::vector<char>& bytes);

  void ready(PyObject* array, std::span<const char> bytes) const;
  void restore(PyObject* array, std::span<const char> bytes) const;
  // (dtype, shape, address, strides, writeable)
  nb::tuple layout(std::span<const char> bytes) const;
  // Fills an array, of any layout, with the contents from `offset` on.
  void copy_into(PyObject* array, size_t offset, std::span<const char> bytes) const;
  // An array with memory of its own and the saved contents: `partner` if that is one, or a new one.
  nb::object copy(PyObject* partner, std::span<const char> bytes) const;
  // A view that lies in `memory` as the saved one lay in the memory that began at `start`.
  nb::object view(PyObject* memory, const char* start, std::span<const char> bytes) const;
  const char* address() const { return address_; }

 private:
  nb::object laid_out(char* data, std::span<const char> bytes) const;
  bool has_shape(PyObject* array, std::span<const char> bytes) const;
  void reshape(PyObject* array, const Py_ssize_t* shape, const Py_ssize_t* strides) const;

  nb::object dtype_;
  const char* address_;
  size_t size_;
  int dimensions_;
  bool writeable_;
  std::shared_ptr<const Image> image_;
};

}  // namespace simsnap

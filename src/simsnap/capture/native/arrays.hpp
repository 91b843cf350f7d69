// The contents of a NumPy array, and the layout that they had.
#pragma once

#include <span>

#include "image.hpp"
#include "rule.hpp"

namespace simsnap {

void import_numpy();
bool holds_objects(PyObject* array);

class SavedArray {
 public:
  // Appends the shape, the strides and small contents to `bytes`; the rest take that run back.
  SavedArray(PyObject* array, std::vector<char>& bytes);

  void ready(PyObject* array) const;
  void restore(PyObject* array, std::span<const char> bytes) const;
  // (a copy of the contents, address, strides, writeable)
  nb::tuple to_python(std::span<const char> bytes) const;

 private:
  void reshape(PyObject* array, const Py_ssize_t* shape, const Py_ssize_t* strides) const;
  void copy_into(PyObject* array, std::span<const char> bytes) const;

  nb::object dtype_;
  const char* address_;
  size_t size_;
  int dimensions_;
  bool writeable_;
  std::shared_ptr<const Image> image_;
};

}  // namespace simsnap

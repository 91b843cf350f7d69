#include "record.hpp"

#include <endian.h>
#include <nanobind/nanobind.h>

#include <bit>
#include <cstring>

namespace simsnap::bullet {
namespace {

// PyBullet reads lists of vectors at most.
constexpr int deepest = 4;

}  // namespace

Record::Record(int function, int signature, size_t argument_count) {
  add_array_header(3 + 2 * argument_count);
  add_integer(function);
  add_integer(signature);
}

void Record::grow(size_t needed) {
  auto larger = std::make_unique<char[]>(capacity_ = 2 * needed);
  std::memcpy(larger.get(), data_, size_);
  long_ = std::move(larger);
  data_ = long_.get();
}

template <class Unsigned>
void Record::add_tagged(char tag, Unsigned value) {
  uint64_t big_endian = htobe64(uint64_t(value) << 8 * (8 - sizeof value));
  char* piece = extend(1 + sizeof value);
  *piece = tag;
  std::memcpy(piece + 1, &big_endian, sizeof value);
}

void Record::add_array_header(size_t length) {
  if (length >= 16) return add_tagged('\xdd', uint32_t(length));
  *extend(1) = char(0x90 | length);
}

void Record::add_integer(int64_t value) {
  if (value >= -32 && value < 128) {
    *extend(1) = char(value);
  } else if (value == int16_t(value)) {
    add_tagged('\xd1', uint16_t(value));
  } else {
    add_tagged('\xd3', uint64_t(value));
  }
}

void Record::add_float(double value) { add_tagged('\xcb', std::bit_cast<uint64_t>(value)); }

void Record::add_text(std::string_view text) {
  add_tagged('\xdb', uint32_t(text.size()));
  text.copy(extend(text.size()), text.size());
}

bool Record::add_object(PyObject* value, int depth) {
  if (PyFloat_CheckExact(value)) {
    add_float(PyFloat_AS_DOUBLE(value));
  } else if (PyLong_Check(value)) {
    int overflow;
    int64_t integer = PyLong_AsLongLongAndOverflow(value, &overflow);
    overflow ? add_float(PyLong_AsDouble(value)) : add_integer(integer);
    return !overflow || !PyErr_Occurred();
  } else if (PyList_Check(value) || PyTuple_Check(value)) {
    return add_items(value, depth);
  } else if (value == Py_None) {
    add_none();
  } else if (PyUnicode_Check(value)) {
    Py_ssize_t length;
    const char* text = PyUnicode_AsUTF8AndSize(value, &length);
    if (!text) return false;
    add_text({text, size_t(length)});
  } else {
    return add_other(value, depth);
  }
  return true;
}

bool Record::add_items(PyObject* items, int depth) {
  Py_ssize_t length = PySequence_Fast_GET_SIZE(items);
  if (depth == deepest) return false;
  add_array_header(length);
  for (Py_ssize_t i = 0; i < length; ++i) {
    // An item's __float__ may change the list.
    if (PySequence_Fast_GET_SIZE(items) != length) return false;
    auto item = nanobind::borrow(PySequence_Fast_GET_ITEM(items, i));
    if (!add_object(item.ptr(), depth + 1)) return false;
  }
  return true;
}

bool Record::add_float_buffer(PyObject* value) {
  Py_buffer view;
  if (PyObject_GetBuffer(value, &view, PyBUF_RECORDS_RO) != 0) return PyErr_Clear(), false;
  bool doubles = !std::strcmp(view.format, "d");
  bool fits = view.ndim == 1 && (doubles || !std::strcmp(view.format, "f"));
  if (fits) {
    add_array_header(view.shape[0]);
    for (Py_ssize_t i = 0; i < view.shape[0]; ++i) {
      const void* item = static_cast<const char*>(view.buf) + i * view.strides[0];
      add_float(doubles ? *static_cast<const double*>(item) : *static_cast<const float*>(item));
    }
  }
  PyBuffer_Release(&view);
  return fits;
}

bool Record::add_other(PyObject* value, int depth) {
  const PySequenceMethods* sequence = Py_TYPE(value)->tp_as_sequence;
  Py_ssize_t length = sequence && sequence->sq_length ? PySequence_Size(value) : -1;
  PyErr_Clear();
  if (length > 1 && PyObject_CheckBuffer(value) && add_float_buffer(value)) return true;
  if (length >= 0) {
    // An array of one item serves as a number too. A map around it says so.
    if (length == 1) add_tagged('\x81', uint8_t(0));
    auto items = nanobind::steal(PySequence_Fast(value, ""));
    return items.ptr() && add_items(items.ptr(), depth);
  }
  auto number = nanobind::steal(PyIndex_Check(value) ? PyNumber_Index(value) : nullptr);
  PyErr_Clear();
  if (number.ptr()) return add_object(number.ptr(), depth);
  add_float(PyFloat_AsDouble(value));
  return !PyErr_Occurred();
}

}  // namespace simsnap::bullet

#include "arguments.hpp"

#include <bit>
#include <cstring>

namespace simsnap::bullet {
namespace {

bool same(const char* a, const char* b) { return *a == *b && !std::strcmp(a, b); }

bool read_int(PyObject* value, int& out) {
  if (!PyLong_Check(value)) return false;
  int overflow;
  long number = PyLong_AsLongAndOverflow(value, &overflow);
  if (overflow || number != int(number)) return false;
  out = int(number);
  return true;
}

bool convert_one(char letter, PyObject* value, void* destination) {
  int number;
  if (letter == 'i') return read_int(value, *static_cast<int*>(destination));
  if (letter == 'O') {
    *static_cast<PyObject**>(destination) = value;
  } else if (letter == 'd' && PyFloat_Check(value)) {
    *static_cast<double*>(destination) = PyFloat_AS_DOUBLE(value);
  } else if (letter == 'd' && PyLong_CheckExact(value) && read_int(value, number)) {
    *static_cast<double*>(destination) = number;
  } else {
    return false;
  }
  return true;
}

}  // namespace

bool Arguments::place(PyObject* args, PyObject* kwargs, char** keywords) {
  keywords_ = keywords;
  given_ = 0;
  auto put = [&](int position, PyObject* value) {
    if (position >= most || !keywords[position]) return false;
    values_[position] = value;
    given_ |= 1u << position;
    return true;
  };
  int positional = 0;
  for (; positional < PyTuple_GET_SIZE(args); ++positional) {
    if (!put(positional, PyTuple_GET_ITEM(args, positional))) return false;
  }
  PyObject *key, *value;
  Py_ssize_t cursor = 0;
  for (Py_ssize_t left = kwargs ? PyDict_GET_SIZE(kwargs) : 0; left; --left) {
    PyDict_Next(kwargs, &cursor, &key, &value);
    if (!PyUnicode_Check(key) || !PyUnicode_IS_ASCII(key)) return false;
    auto* name = static_cast<const char*>(PyUnicode_DATA(key));
    int position = positional;
    while (keywords[position] && !same(keywords[position], name)) ++position;
    if (!put(position, value)) return false;
  }
  return true;
}

bool Arguments::convert(const char* format, va_list destinations) const {
  bool optional = false;
  for (int position = 0;; ++position, ++format) {
    if (*format == '|') optional = true, ++format;
    // A few of PyBullet's formats and keyword lists differ in length, which is an error.
    if (!*format || !keywords_[position]) return !*format && !keywords_[position];
    if (optional && given_ >> position == 0) return true;
    void* destination = va_arg(destinations, void*);
    PyObject* value = at(position);
    if (value ? !convert_one(*format, value, destination) : !optional) return false;
  }
}

int Arguments::find(const char* keyword) const {
  for (uint32_t left = given_; left; left &= left - 1) {
    if (same(keywords_[std::countr_zero(left)], keyword)) return std::countr_zero(left);
  }
  return -1;
}

bool Arguments::remove_client() {
  int position = find("physicsClientId");
  if (position >= 0) given_ ^= 1u << position;
  return position >= 0;
}

}  // namespace simsnap::bullet

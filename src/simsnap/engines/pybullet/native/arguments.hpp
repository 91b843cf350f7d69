// A call's arguments, by position in the signature that PyBullet parses them with.
#pragma once

#include <Python.h>

#include <cstdarg>
#include <cstdint>

namespace simsnap::bullet {

class Arguments {
 public:
  // False if some argument has no place of its own among `keywords`.
  bool place(PyObject* args, PyObject* kwargs, char** keywords);

  // Does PyArg_ParseTupleAndKeywords' work in the plain cases, several times faster, which pays
  // for keeping a journal. False leaves the call to that function.
  bool convert(const char* format, va_list destinations) const;

  // The position of a keyword that was given, or -1.
  int find(const char* keyword) const;
  // Takes `physicsClientId` out; true if it was given.
  bool remove_client();

  uint32_t given() const { return given_; }
  // Null if it was not given.
  PyObject* at(int position) const { return given_ >> position & 1 ? values_[position] : nullptr; }

 private:
  static constexpr int most = 31;

  char** keywords_ = nullptr;
  uint32_t given_ = 0;
  PyObject* values_[most];
};

}  // namespace simsnap::bullet

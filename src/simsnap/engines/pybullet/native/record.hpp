// Writes one call as a MessagePack array: function, signature, outcome, then each argument's
// position in that signature and its value. journal.py reads it.
#pragma once

#include <Python.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace simsnap::bullet {

// Records that are no function of PyBullet's.
constexpr int settings_record = -1, carried_record = -2;

class Record {
 public:
  Record(int function, int signature, size_t argument_count);

  void add_none() { bytes_ += '\xc0'; }
  void add_false() { bytes_ += '\xc2'; }
  void add_integer(int64_t value);
  void add_float(double value);
  void add_text(std::string_view text);
  // Writes what PyBullet reads from `value`. False if that cannot be known, as for a generator.
  bool add_object(PyObject* value, int depth = 0);

  const std::string& bytes() const { return bytes_; }

 private:
  template <class Unsigned>
  void add_tagged(char tag, Unsigned value);
  void add_array_header(size_t length);
  bool add_items(PyObject* list_or_tuple, int depth);
  bool add_float_buffer(PyObject* value);
  bool add_other(PyObject* value, int depth);

  std::string bytes_;
};

}  // namespace simsnap::bullet

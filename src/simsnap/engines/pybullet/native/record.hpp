// Writes one call as a MessagePack array: function, signature, outcome, then each argument's
// position in that signature and its value. journal_records.py reads it.
#pragma once

#include <Python.h>

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

namespace simsnap::bullet {

// Records that are no function of PyBullet's.
constexpr int settings_record = -1, carried_record = -2, bodies_record = -3, counters_record = -7;

class Record {
 public:
  Record(int function, int signature, size_t argument_count);
  Record(const Record&) = delete;

  void add_none() { *extend(1) = '\xc0'; }
  void add_false() { *extend(1) = '\xc2'; }
  void add_integer(int64_t value);
  void add_float(double value);
  void add_text(std::string_view text);
  // Writes what PyBullet reads from `value`. False if that cannot be known, as for a generator.
  bool add_object(PyObject* value, int depth = 0);

  std::string_view bytes() const { return {data_, size_}; }

 private:
  char* extend(size_t count) {
    if (size_ + count > capacity_) grow(size_ + count);
    return data_ + std::exchange(size_, size_ + count);
  }
  void grow(size_t needed);
  template <class Unsigned>
  void add_tagged(char tag, Unsigned value);
  void add_array_header(size_t length);
  bool add_items(PyObject* list_or_tuple, int depth);
  bool add_float_buffer(PyObject* value);
  bool add_other(PyObject* value, int depth);

  // One is made for every call, and few are long.
  char short_[256];
  std::unique_ptr<char[]> long_;
  char* data_ = short_;
  size_t size_ = 0, capacity_ = sizeof short_;
};

// One of the records that are no function of PyBullet's, with ints, doubles, strings and objects.
template <class... Values>
std::string own_record(int kind, const Values&... values) {
  Record record(kind, 0, sizeof...(values));
  record.add_none();
  int position = 0;
  auto add = [&]<class T>(const T& value) {
    record.add_integer(position++);
    if constexpr (std::is_integral_v<T>) record.add_integer(value);
    if constexpr (std::is_same_v<T, double>) record.add_float(value);
    if constexpr (std::is_same_v<T, std::string>) record.add_text(value);
    if constexpr (std::is_same_v<T, PyObject*>) record.add_object(value);
  };
  (add(values), ...);
  return std::string(record.bytes());
}

}  // namespace simsnap::bullet

#include "sets.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#ifdef Py_GIL_DISABLED
#error "simsnap needs a build of Python with the GIL"
#endif

namespace simsnap {
namespace {

// A layout is the place where pop() goes on, then one of these for each entry of the table.
enum Mark : char { kEmpty, kRemoved, kKey };

PySetObject* as_set(PyObject* object) { return reinterpret_cast<PySetObject*>(object); }

// CPython's own mark for a removed key is private, so it is read from a set that has one.
PyObject* removed_key() {
  static PyObject* mark = [] {
    nb::object set = checked(PySet_New(nullptr)), zero = nb::int_(0);
    check(PySet_Add(set.ptr(), zero.ptr()));
    check(PySet_Discard(set.ptr(), zero.ptr()));
    return as_set(set.ptr())->table[0].key;
  }();
  return mark;
}

void fill_plainly(PyObject* set, std::span<PyObject* const> keys) {
  PySet_Type.tp_clear(set);
  // Through a plain set, since PySet_Add refuses a frozenset that has more than one reference.
  nb::object source = checked(PySet_New(nullptr));
  for (PyObject* key : keys) check(PySet_Add(source.ptr(), key));
  PySetObject *to = as_set(set), *from = as_set(source.ptr());
  std::swap(to->fill, from->fill);
  std::swap(to->used, from->used);
  std::swap(to->mask, from->mask);
  std::swap(to->smalltable, from->smalltable);
  if (from->table != from->smalltable) to->table = std::exchange(from->table, from->smalltable);
}

bool is_plausible(std::span<const char> marks, size_t keys) {
  return marks.size() >= PySet_MINSIZE && std::has_single_bit(marks.size()) &&
         size_t(std::ranges::count(marks, kKey)) == keys &&
         size_t(std::ranges::count(marks, kEmpty)) >= marks.size() / 4;
}

void lay_out(PyObject* object, std::span<PyObject* const> keys, std::span<const char> marks) {
  std::vector<setentry> table(marks.size());
  auto key = keys.begin();
  for (size_t i = 0; i < marks.size(); ++i) {
    if (marks[i] == kKey) {
      table[i] = {*key, PyObject_Hash(*key)};
      if (table[i].hash == -1) throw nb::python_error();
      ++key;
    } else if (marks[i] != kEmpty) {
      table[i] = {removed_key(), -1};
    }
  }
  PySet_Type.tp_clear(object);
  PySetObject* set = as_set(object);
  if (table.size() > PySet_MINSIZE) {
    setentry* memory = PyMem_New(setentry, table.size());
    if (!memory) throw std::bad_alloc();
    set->table = memory;
  }
  std::ranges::copy(table, set->table);
  for (PyObject* each : keys) Py_INCREF(each);
  set->mask = table.size() - 1;
  set->used = keys.size();
  set->fill = table.size() - std::ranges::count(marks, kEmpty);
}

}  // namespace

std::vector<PyObject*> read_set(PyObject* object, std::vector<char>& layout) {
  const PySetObject* set = as_set(object);
  const char* finger = reinterpret_cast<const char*>(&set->finger);
  layout.insert(layout.end(), finger, finger + sizeof set->finger);
  std::vector<PyObject*> keys;
  keys.reserve(set->used);
  for (const setentry& entry : std::span(set->table, set->mask + 1)) {
    layout.push_back(!entry.key ? kEmpty : entry.hash == -1 ? kRemoved : kKey);
    if (layout.back() == kKey) keys.push_back(entry.key);
  }
  return keys;
}

void write_set(PyObject* set, std::span<PyObject* const> keys, std::span<const char> layout) {
  fill_plainly(set, keys);
  constexpr size_t finger = sizeof(Py_ssize_t);
  if (layout.size() < finger || size_t(PySet_GET_SIZE(set)) != keys.size() ||
      !is_plausible(layout.subspan(finger), keys.size())) {
    return;
  }
  lay_out(set, keys, layout.subspan(finger));
  std::memcpy(&as_set(set)->finger, layout.data(), finger);
  for (PyObject* key : keys) {
    int found = PySet_Contains(set, key);
    check(found);
    if (!found) return fill_plainly(set, keys);
  }
}

}  // namespace simsnap

#include "fingerprint.hpp"

#include <cstring>

#include "address_set.hpp"

namespace simsnap {
namespace {

// As in tree/module_constants.py.
constexpr int kDeepest = 3;
constexpr Py_ssize_t kLargestTable = 10'000;

size_t mixed(size_t before, const void* address) {
  uint64_t bits = (before + reinterpret_cast<uintptr_t>(address)) * 0x9E3779B97F4A7C15ull;
  return bits ^ bits >> 29;
}

struct Hasher {
  void add(PyObject* object, int depth) {
    if (is_scalar(object)) return;
    sum = mixed(sum, object);
    if (depth == kDeepest || --budget < 0) return;
    if (PyList_CheckExact(object) || PyTuple_CheckExact(object)) {
      Py_ssize_t size = PySequence_Fast_GET_SIZE(object);
      for (Py_ssize_t i = 0; size <= kLargestTable && i < size; ++i) {
        add(PySequence_Fast_GET_ITEM(object, i), depth + 1);
      }
    } else if (PyDict_CheckExact(object) && PyDict_GET_SIZE(object) <= kLargestTable) {
      PyObject* value;
      for (Py_ssize_t at = 0; PyDict_Next(object, &at, nullptr, &value);) add(value, depth + 1);
    }
  }

  size_t sum = 0;
  Py_ssize_t budget = 0;
};

}  // namespace

size_t fingerprint_of_rules(const Capture& capture) {
  size_t sum = 0;
  AddressSet seen(16);
  for (const Entry& entry : capture.entries) {
    if (seen.insert(entry.rule.get())) sum += mixed(0, entry.rule.get());
  }
  return sum;
}

nb::list python_classes(const Capture& capture) {
  nb::list classes;
  AddressSet seen(16);
  for (const Entry& entry : capture.entries) {
    if (!seen.insert(entry.rule.get())) continue;
    auto* cls = reinterpret_cast<PyTypeObject*>(entry.rule->cls.ptr());
    // A metaclass may have taken away the hash.
    bool has_hash = Py_TYPE(cls)->tp_hash != PyObject_HashNotImplemented;
    if (has_hash && PyType_HasFeature(cls, Py_TPFLAGS_HEAPTYPE)) classes.append(entry.rule->cls);
  }
  return classes;
}

size_t fingerprint(nb::list namespaces, bool capitals_only) {
  Hasher hasher;
  for (nb::handle variables : namespaces) {
    PyObject *key, *value;
    for (Py_ssize_t at = 0; PyDict_Next(variables.ptr(), &at, &key, &value);) {
      const char* name = PyUnicode_Check(key) ? PyUnicode_AsUTF8(key) : "__";
      if (!name) throw nb::python_error();
      if (name[0] == '_' && name[1] == '_') continue;
      if (capitals_only && std::strpbrk(name, "abcdefghijklmnopqrstuvwxyz")) continue;
      hasher.budget = kLargestTable;
      hasher.add(value, 0);
    }
  }
  return hasher.sum;
}

}  // namespace simsnap

// Finds the Python objects that would be gone if no snapshot referred to them.
#pragma once

#include <Python.h>

#include <utility>
#include <vector>

namespace simsnap::ode {

// Counts the references that the collector sees in a snapshot. It must go before the snapshot.
class Holding {
 public:
  // `part` is the snapshot's own, though the caller refers to it too.
  Holding(PyObject* snapshot, PyObject* part);
  Holding(const Holding&) = delete;
  ~Holding();

 private:
  std::vector<std::pair<PyObject*, Py_ssize_t>> held_;
};

// Those that reference counting would have freed, or with `cycles` a full collection.
std::vector<PyObject*> only_held_by_snapshots(bool cycles);

}  // namespace simsnap::ode

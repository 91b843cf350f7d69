// Finds the Python objects that would be gone if no snapshot referred to them.
#pragma once

#include <Python.h>

#include <vector>

namespace simsnap::ode {

// Counts the references that the collector sees in a snapshot. It must go before the snapshot.
class Holding {
 public:
  explicit Holding(PyObject* snapshot);
  Holding(const Holding&) = delete;
  ~Holding();

 private:
  std::vector<PyObject*> held_;
};

// Those that reference counting would have freed, or with `cycles` a full collection.
std::vector<PyObject*> only_held_by_snapshots(bool cycles);

}  // namespace simsnap::ode

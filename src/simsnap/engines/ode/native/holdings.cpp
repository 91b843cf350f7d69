#include "holdings.hpp"

#include <unordered_map>
#include <unordered_set>

namespace simsnap::ode {
namespace {

using Counts = std::unordered_map<PyObject*, Py_ssize_t>;

// Left undestroyed, since snapshots may be freed while the process exits.
auto& held = *new Counts;

// Whether it can be or hold a PyODE body, geom or joint, now or later.
bool matters(PyObject* object) {
  if (PyTuple_CheckExact(object)) return PyObject_GC_IsTracked(object);
  return PyObject_IS_GC(object) && !PyType_Check(object);
}

template <class Visit>
void each_referent(PyObject* object, Visit visit) {
  auto call = [](PyObject* referent, void* function) {
    if (matters(referent)) (*static_cast<Visit*>(function))(referent);
    return 0;
  };
  if (auto traverse = Py_TYPE(object)->tp_traverse) traverse(object, call, &visit);
}

Py_ssize_t other_references(PyObject* object) {
  auto found = held.find(object);
  return Py_REFCNT(object) - (found == held.end() ? 0 : found->second);
}

// Takes away the references from `objects`, which grows by whatever has none left.
Counts drop(std::vector<PyObject*>& objects, bool all_held) {
  Counts left;
  for (size_t i = 0; i < objects.size(); ++i) {
    each_referent(objects[i], [&](PyObject* referent) {
      auto& count = left.try_emplace(referent, other_references(referent)).first->second;
      if (--count == 0 && !(all_held && held.contains(referent))) objects.push_back(referent);
    });
  }
  return left;
}

std::vector<PyObject*> unreachable() {
  std::vector<PyObject*> objects, reached;
  for (auto [object, count] : held) objects.push_back(object);
  const Counts left = drop(objects, true);
  std::unordered_set<PyObject*> garbage;
  for (PyObject* object : objects) {
    auto found = left.find(object);
    if ((found == left.end() ? other_references(object) : found->second) > 0) {
      reached.push_back(object);
    } else {
      garbage.insert(object);
    }
  }
  for (size_t i = 0; i < reached.size(); ++i) {
    each_referent(reached[i], [&](PyObject* referent) {
      if (garbage.erase(referent)) reached.push_back(referent);
    });
  }
  return {garbage.begin(), garbage.end()};
}

}  // namespace

// What only this snapshot refers to is looked through once, here, and not at every step.
Holding::Holding(PyObject* snapshot, PyObject* part) {
  Counts counts;
  std::vector<PyObject*> own{snapshot, part};
  for (size_t i = 0; i < own.size(); ++i) {
    each_referent(own[i], [&](PyObject* object) {
      if (object != part && ++counts[object] == Py_REFCNT(object)) own.push_back(object);
    });
  }
  for (auto [object, count] : counts) {
    if (count == Py_REFCNT(object)) continue;
    held_.emplace_back(object, count);
    held[object] += count;
  }
}

Holding::~Holding() {
  for (auto [object, count] : held_) {
    if ((held[object] -= count) == 0) held.erase(object);
  }
}

std::vector<PyObject*> only_held_by_snapshots(bool cycles) {
  if (cycles) return unreachable();
  std::vector<PyObject*> objects;
  for (auto [object, count] : held) {
    if (Py_REFCNT(object) == count) objects.push_back(object);
  }
  drop(objects, false);
  return objects;
}

}  // namespace simsnap::ode

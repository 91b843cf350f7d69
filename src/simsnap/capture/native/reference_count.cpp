#include "reference_count.hpp"

#include <unordered_map>

#include "address_set.hpp"

namespace simsnap {
namespace {

bool is_container(PyObject* object) {
  return PyTuple_CheckExact(object) || PyDict_CheckExact(object) || PyList_CheckExact(object);
}

// Starts from each object's reference count, and takes off the references that it finds.
class Counter {
 public:
  explicit Counter(const Capture& capture) : counted_(capture.entries.size()), entered_(0) {
    for (const Entry& entry : capture.entries) {
      PyObject* object = entry.object;
      do {
        if (!unexplained_.emplace(object, Py_REFCNT(object)).second) break;
        counted_.insert(object);
      } while ((object = memory_owner(object)));
    }
  }

  void explain_by_holders(const Capture& capture) {
    for (auto& [object, count] : unexplained_) look_into(object);
    for (const Entry& entry : capture.entries) {
      if (entry.rule->held) {
        for (nb::handle each : entry.rule->held(nb::handle(entry.object))) explain(each.ptr());
      }
      if (!entry.dict) continue;
      // From Python 3.13 on, an object may report the values of its __dict__ in its stead.
      if (!reports(entry.object, entry.dict)) {
        explain(entry.dict);
      } else if (!is_counted(entry.dict) && entered_.insert(entry.dict)) {
        look_into(entry.dict);
      }
    }
  }

  void explain_by_capture(const Capture& capture) {
    for (PyObject* object : capture.references) explain(object);
    for (const Entry& entry : capture.entries) {
      if (entry.state) look_into_state(entry.state);
    }
  }

  nb::dict result() const {
    nb::dict counts;
    for (auto [object, count] : unexplained_) {
      if (count > 0) counts[nb::int_(reinterpret_cast<uintptr_t>(object))] = count;
    }
    return counts;
  }

  // For a view, its memory's owner counts too.
  Py_ssize_t count_for(PyObject* object) {
    Py_ssize_t count = 0;
    for (; object; object = memory_owner(object)) count += std::max<Py_ssize_t>(unexplained_[object], 0);
    return count;
  }

 private:
  bool is_counted(PyObject* object) const {
    return counted_.contains(reinterpret_cast<uintptr_t>(object));
  }

  void explain(PyObject* object) {
    if (is_counted(object)) --unexplained_[object];
  }

  template <class Visit>
  static void each_referent(PyObject* holder, Visit visit) {
    if (PyObject_IS_GC(holder)) {
      auto call = [](PyObject* object, void* function) {
        (*static_cast<Visit*>(function))(object);
        return 0;
      };
      Py_TYPE(holder)->tp_traverse(holder, call, &visit);
    }
    // NumPy does not tell the collector what an array refers to.
    for (PyObject* object : array_referents(holder)) visit(object);
  }

  static bool reports(PyObject* holder, PyObject* wanted) {
    bool found = false;
    each_referent(holder, [&](PyObject* object) { found |= object == wanted; });
    return found;
  }

  void look_into(PyObject* holder) {
    each_referent(holder, [&](PyObject* object) {
      explain(object);
      // An array over a bytearray reaches it through a memoryview and that one's buffer.
      bool is_between = PyMemoryView_Check(object) || PyMemoryView_Check(holder);
      if (is_between && !is_counted(object) && entered_.insert(object)) look_into(object);
    });
  }

  // Enters only what nothing else refers to, which therefore is the adapter's own.
  void look_into_state(PyObject* state, int depth = 0) {
    if (Py_REFCNT(state) != 1 || depth > 4 || !(is_container(state) || is_array(state))) return;
    each_referent(state, [&](PyObject* object) {
      explain(object);
      look_into_state(object, depth + 1);
    });
  }

  std::unordered_map<PyObject*, Py_ssize_t> unexplained_;
  AddressSet counted_, entered_;
};

}  // namespace

nb::list outside_references_to(std::vector<PyObject*> objects, const Capture& capture) {
  Counter counter(capture);
  counter.explain_by_holders(capture);
  counter.explain_by_capture(capture);
  auto drop_explained = [&] {
    std::erase_if(objects, [&](PyObject* object) { return !counter.count_for(object); });
  };
  drop_explained();
  // There may be thousands of other captures, so they are read only if need be.
  for (const Capture* each = Capture::newest; each && !objects.empty(); each = each->older) {
    if (each != &capture) counter.explain_by_capture(*each);
  }
  drop_explained();
  nb::list found;
  for (PyObject* object : objects) found.append(nb::make_tuple(nb::handle(object), counter.count_for(object)));
  return found;
}

nb::dict outside_references(const Capture& capture) {
  Counter counter(capture);
  counter.explain_by_holders(capture);
  for (const Capture* each = Capture::newest; each; each = each->older) {
    counter.explain_by_capture(*each);
  }
  return counter.result();
}

}  // namespace simsnap

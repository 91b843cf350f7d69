#include "reference_count.hpp"

#include <algorithm>

#include "entry_index.hpp"
#include "shared_members.hpp"

namespace simsnap {
namespace {

bool is_container(PyObject* object) {
  return PyTuple_CheckExact(object) || PyDict_CheckExact(object) || PyList_CheckExact(object);
}

std::vector<PyObject*> memory_owners(const Capture& capture) {
  std::vector<PyObject*> owners;
  for (const Entry& entry : capture.entries) {
    for (PyObject* each = entry.object; (each = memory_owner(each));) owners.push_back(each);
  }
  return owners;
}

// Starts from each object's reference count, and takes off the references that it finds.
class Counter {
 public:
  explicit Counter(const Capture& capture) : Counter(capture, memory_owners(capture)) {}

  // Either by the handles that have no attributes of the user's, or by all other objects.
  void explain_by_holders(const Capture& capture, bool bare_handles) {
    for (size_t at = capture.entries.size(); !bare_handles && at < unexplained_.size(); ++at) {
      look_into(unexplained_[at].first);
    }
    for (const Entry& entry : capture.entries) {
      bool is_bare = entry.rule->is_engine && entry.attributes.begin == entry.attributes.end;
      if (is_bare != bare_handles) continue;
      look_into(entry.object);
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
    if (capture.lender) return;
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
    for (; object; object = memory_owner(object)) {
      count += std::max<Py_ssize_t>(unexplained_[index_[object]].second, 0);
    }
    return count;
  }

 private:
  Counter(const Capture& capture, const std::vector<PyObject*>& owners)
      : index_(capture, owners.size()), entered_(capture.entries.size() / 2) {
    unexplained_.reserve(capture.entries.size() + owners.size());
    for (const Entry& entry : capture.entries) {
      unexplained_.emplace_back(entry.object, Py_REFCNT(entry.object));
    }
    for (PyObject* owner : owners) {
      if (is_counted(owner)) continue;
      index_.add(owner);
      unexplained_.emplace_back(owner, Py_REFCNT(owner));
    }
  }

  bool is_counted(PyObject* object) const { return index_[object] != EntryIndex::kNone; }

  void explain(PyObject* object) {
    if (uint32_t at = index_[object]; at != EntryIndex::kNone) --unexplained_[at].second;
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

  EntryIndex index_;
  std::vector<std::pair<PyObject*, Py_ssize_t>> unexplained_;
  AddressSet entered_;
};

}  // namespace

nb::list outside_references_to(std::vector<PyObject*> objects, const Capture& capture) {
  Counter counter(capture);
  counter.explain_by_holders(capture, false);
  std::vector<const Capture*> own{capture.lender ? nb::inst_ptr<Capture>(capture.lender) : &capture};
  for (const Sharing& each : own[0]->shared) own.push_back(&each.members->capture);
  for (const Capture* each : own) counter.explain_by_capture(*each);
  auto drop_explained = [&] {
    std::erase_if(objects, [&](PyObject* object) { return !counter.count_for(object); });
  };
  drop_explained();
  // There may be thousands of handles and of other captures, so they are read only if need be.
  if (!objects.empty()) counter.explain_by_holders(capture, true);
  for (const Capture* each = Capture::newest; each && !objects.empty(); each = each->older) {
    if (std::ranges::find(own, each) == own.end()) counter.explain_by_capture(*each);
  }
  drop_explained();
  nb::list found;
  for (PyObject* object : objects) found.append(nb::make_tuple(nb::handle(object), counter.count_for(object)));
  return found;
}

nb::dict outside_references(const Capture& capture) {
  Counter counter(capture);
  for (bool bare_handles : {false, true}) counter.explain_by_holders(capture, bare_handles);
  for (const Capture* each = Capture::newest; each; each = each->older) {
    counter.explain_by_capture(*each);
  }
  return counter.result();
}

}  // namespace simsnap

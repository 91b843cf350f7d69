#include "shared_members.hpp"

#include <algorithm>

#include "entry_index.hpp"

namespace simsnap {
namespace {

// Whether the walk would do no more for it than to copy its references and its `__dict__`.
bool is_plain_handle(const Rule& rule) {
  return rule.kind == Kind::Adapted && rule.save && rule.has_dict && rule.slots.empty() &&
         !(rule.save_hook || rule.owner || rule.held_by || rule.last || rule.fallible ||
           rule.uses_globals);
}

// An object that nobody answers for may yet be excluded, which takes an entry of the capture's own.
bool is_unknown(PyObject* value) {
  return !is_scalar(value) && rule_for(value)->kind == Kind::Unknown;
}

// Gives the entries the order of a walk, which several readers count on.
class Expander {
 public:
  Expander(const Capture& source, Capture& result) : source_(source), result_(result) {
    size_t entries = source.entries.size(), references = source.references.size();
    for (const Sharing& each : source.shared) {
      entries += each.members->capture.entries.size();
      references += each.members->capture.references.size();
    }
    unordered_.entries.reserve(entries);
    result.entries.reserve(entries);
    result.references.reserve(references);
    result.references.assign(source.references.begin(), source.references.end());
    // The index finds the last entry of an object, and the capture's own are the ones that count.
    std::vector<Run> items;
    for (const Sharing& each : source.shared) items.push_back(add_members(each));
    for (const Entry& entry : source.entries) {
      if (!entry.object) continue;
      unordered_.entries.push_back(entry);
      auto sharing = std::ranges::find(source.shared, entry.object, &Sharing::world);
      if (sharing == source.shared.end()) continue;
      unordered_.entries.back().items = items[sharing - source.shared.begin()];
    }
  }

  void run() {
    EntryIndex index(unordered_);
    auto meet = [&](PyObject* object) {
      uint32_t at = index[object];
      if (at == EntryIndex::kNone || !unordered_.entries[at].rule) return;
      bool is_current = source_.current < source_.entries.size() &&
                        source_.entries[source_.current].object == object;
      if (is_current) result_.current = result_.entries.size();
      result_.entries.push_back(std::move(unordered_.entries[at]));
    };
    auto meet_all = [&](Run run, size_t first, size_t step) {
      for (size_t at = run.begin + first; at < run.end; at += step) meet(result_.references[at]);
    };
    size_t next = 0;
    auto spread = [&] {
      for (; next < result_.entries.size(); ++next) {
        const Entry& entry = result_.entries[next];
        meet_all(entry.items, 0, 1);
        meet_all(entry.attributes, 1, 2);
        if (entry.hook_state) meet(entry.hook_state);
      }
    };
    meet(source_.entries[0].object);
    spread();
    meet_all(source_.implied, 1, 2);
    spread();
  }

 private:
  // Returns where the world's references now are.
  Run add_members(const Sharing& sharing) {
    const Capture& members = sharing.members->capture;
    size_t offset = result_.references.size();
    auto moved = [&](Run run) { return Run{run.begin + offset, run.end + offset}; };
    for (PyObject* each : members.references)
      result_.references.push_back(each ? each : sharing.world);
    for (const Entry& member : members.entries) {
      Entry& entry = unordered_.entries.emplace_back(member);
      entry.items = moved(entry.items);
      entry.attributes = moved(entry.attributes);
      entry.state = sharing.world;
    }
    return moved(sharing.members->items);
  }

  const Capture& source_;
  Capture& result_;
  Capture unordered_;
};

int traverse(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  if (!nb::inst_ready(self)) return 0;
  for (PyObject* object : nb::inst_ptr<SharedMembers>(self)->capture.references) Py_VISIT(object);
  return 0;
}

int clear(PyObject* self) {
  if (nb::inst_ready(self)) nb::inst_ptr<SharedMembers>(self)->capture.clear();
  return 0;
}

PyType_Slot collector_slots[] = {{Py_tp_traverse, reinterpret_cast<void*>(traverse)},
                                 {Py_tp_clear, reinterpret_cast<void*>(clear)},
                                 {0, nullptr}};

}  // namespace

SharedMembers::SharedMembers(nb::handle world, nb::dict references) : members(references.size()) {
  auto keep_items = [&](PyObject* dict, const Rule* owner) {
    size_t begin = capture.references.size();
    PyObject *key, *value;
    for (Py_ssize_t at = 0; PyDict_Next(dict, &at, &key, &value);) {
      if (owner && owner->hides(key)) continue;
      capture.references.push_back(Py_NewRef(key));
      capture.references.push_back(!owner && world.is(value) ? nullptr : Py_NewRef(value));
    }
    return Run{begin, capture.references.size()};
  };
  capture.entries.reserve(references.size());
  capture.references.reserve(8 * references.size());
  items = keep_items(references.ptr(), nullptr);
  for (size_t at = items.begin + 1; at < items.end; at += 2) {
    PyObject* object = capture.references[at];
    Entry entry{object, object ? rule_for(object) : nullptr};
    if (!object || !is_plain_handle(*entry.rule) || members.contains(uintptr_t(object))) continue;
    nb::object saved = nb::steal(PyObject_CallOneArg(entry.rule->save.ptr(), object));
    if (!saved) {
      if (!PyErr_ExceptionMatches(PyExc_Exception)) throw nb::python_error();
      PyErr_Clear();  // The walk meets the error again, and knows its path.
      continue;
    }
    if (!world.is(nb::object(saved[0])) || !PyDict_Check(nb::object(saved[1]).ptr())) continue;
    entry.keyed = true;
    entry.items = keep_items(nb::object(saved[1]).ptr(), nullptr);
    entry.dict = checked(PyObject_GenericGetDict(object, nullptr)).release().ptr();
    capture.references.push_back(entry.dict);
    entry.attributes = keep_items(entry.dict, entry.rule.get());
    Py_ssize_t size = PyDict_GET_SIZE(entry.dict);
    if (std::ranges::any_of(capture.slice(entry.attributes), is_unknown)) continue;
    dict_sizes.push_back(size);
    capture.entries.push_back(std::move(entry));
    members.insert(object);
  }
  auto list_others = [&](Run run) {
    for (PyObject* each : capture.slice(run)) {
      if (each && !is_scalar(each) && !members.contains(uintptr_t(each))) others.push_back(each);
    }
  };
  list_others(items);
  for (const Entry& entry : capture.entries) list_others(entry.items);
}

bool SharedMembers::is_unchanged(size_t member) const {
  const Entry& entry = capture.entries[member];
  if (rule_for(entry.object) != entry.rule) return false;
  if (!checked(PyObject_GenericGetDict(entry.object, nullptr)).is(entry.dict)) return false;
  auto saved = capture.slice(entry.attributes);
  // Hidden attributes are never deleted, so a new attribute would make the dict larger.
  if (saved.empty() && PyDict_GET_SIZE(entry.dict) == dict_sizes[member]) return true;
  size_t next = 0;
  PyObject *name, *value;
  for (Py_ssize_t at = 0; PyDict_Next(entry.dict, &at, &name, &value);) {
    if (next < saved.size() && name == saved[next] && value == saved[next + 1]) {
      next += 2;
    } else if (!entry.rule->hides(name)) {
      return false;
    }
  }
  return next == saved.size();
}

nb::object expanded(nb::handle capture) {
  Capture& source = nb::cast<Capture&>(capture);
  if (source.shared.empty()) return nb::borrow(capture);
  nb::object result = nb::inst_alloc(nb::type<Capture>());
  auto* borrower = new (nb::inst_ptr<Capture>(result)) Capture(source, capture.ptr());
  nb::inst_mark_ready(result);
  Expander(source, *borrower).run();
  return result;
}

void bind_shared_members(nb::module_& module) {
  nb::class_<SharedMembers>(module, "SharedMembers", nb::type_slots(collector_slots))
      .def(nb::init<nb::handle, nb::dict>())
      .def_ro("is_outdated", &SharedMembers::is_outdated);
}

}  // namespace simsnap

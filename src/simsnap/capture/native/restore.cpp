// The visitor that restores, into the very objects that were saved.
#include <algorithm>
#include <cstring>

#include "capture.hpp"
#include "sets.hpp"
#include "shared_members.hpp"

namespace simsnap {
namespace {

using Objects = std::span<PyObject* const>;

bool is_alone(PyObject* object) {
  return object && !is_scalar(object) && rule_for(object)->stays;
}

void call(const nb::object& function, PyObject* object, PyObject* state) {
  PyObject* arguments[] = {nullptr, object, state};
  checked(PyObject_Vectorcall(function.ptr(), arguments + 1, 2 | PY_VECTORCALL_ARGUMENTS_OFFSET,
                              nullptr));
}

class Restorer {
 public:
  explicit Restorer(Capture& capture) : capture_(capture) {}

  void run() {
    displaced_.reserve(32);
    // Attributes go first, since a key's hash may depend on them.
    for (const Sharing& sharing : capture_.shared) restore_members(sharing);
    each([&](const Entry& entry) { restore_attributes(entry); });
    each([&](const Entry& entry) { restore_items(entry); });
    each([&](const Entry& entry) {
      if (entry.state && entry.rule->restore) call(entry.rule->restore, entry.object, entry.state);
    });
    // Inner objects first, so that a hook finds its parts restored.
    for (size_t at = capture_.fallible ? capture_.entries.size() : 0; at--;) {
      const Entry& entry = capture_.entries[capture_.current = at];
      if (entry.hook_state) call(entry.rule->load_hook, entry.object, entry.hook_state);
    }
  }

  void restore_attributes(const Entry& entry) {
    const Rule& rule = *entry.rule;
    PyObject* object = entry.object;
    if (!rule.cls.is(reinterpret_cast<PyObject*>(Py_TYPE(object)))) {
      check(PyObject_GenericSetAttr(object, nb::str("__class__").ptr(), rule.cls.ptr()));
    }
    Objects saved = capture_.slice(entry.attributes);
    for (const Slot& slot : rule.slots) {
      Objects pair = saved.first(!saved.empty() && slot.name.is(saved[0]) ? 2 : 0);
      saved = saved.subspan(pair.size());
      PyObject* value = pair.empty() ? nullptr : pair[1];
      PyObject*& place = slot_of(object, slot);
      if (place == value || is_alone(place) || (place && value && stays(pair[1]))) continue;
      displaced_.push_back(nb::steal(std::exchange(place, Py_XNewRef(value))));
    }
    if (rule.has_dict && (entry.dict || !saved.empty() || has_attributes(object))) {
      nb::object dict = checked(PyObject_GenericGetDict(object, nullptr));
      if (entry.dict && !dict.is(entry.dict)) {
        displaced_.push_back(std::exchange(dict, nb::borrow(entry.dict)));
        set_dict(object, entry.dict);
      }
      if (!dict.is(object)) restore_dict(dict.ptr(), saved, &rule);
    }
  }

  void restore_items(const Entry& entry) {
    PyObject* object = entry.object;
    Objects saved = capture_.slice(entry.items);
    switch (entry.rule->kind) {
      case Kind::List:
        return restore_list(object, saved);
      case Kind::Dict:
        return restore_dict(object, saved, nullptr);
      case Kind::Set:
        return restore_set(object, saved, capture_.bytes_of(entry));
      case Kind::Array:
        if (!entry.state) capture_.arrays[entry.array].restore(object, capture_.bytes_of(entry));
        return;
      case Kind::Buffer:
      case Kind::Pointer: {
        BufferView view(object);
        auto bytes = capture_.bytes_of(entry);
        std::memcpy(view.data(), bytes.data(), std::min(view.size(), bytes.size()));
        return;
      }
      default:
        return;
    }
  }

 private:
  void restore_members(const Sharing& sharing) {
    Restorer restorer(sharing.members->capture);
    auto changed = sharing.changed.begin();
    for (size_t at = 0; at < restorer.capture_.entries.size(); ++at) {
      if (changed != sharing.changed.end() && *changed == at) {
        ++changed;
      } else if (!sharing.members->is_unchanged(at)) {
        restorer.restore_attributes(restorer.capture_.entries[at]);
      }
    }
    std::ranges::move(restorer.displaced_, std::back_inserter(displaced_));
  }

  template <class Visit>
  void each(Visit visit) {
    for (size_t at = 0; at < capture_.entries.size(); ++at) {
      if (at + 8 < capture_.entries.size()) __builtin_prefetch(capture_.entries[at + 8].object);
      visit(capture_.entries[capture_.current = at]);
    }
  }

  PyObject* displace(PyObject* object) {
    displaced_.push_back(nb::borrow(object));
    return object;
  }

  bool is_excluded(PyObject* const& saved) const {
    return capture_.excluded.contains(&saved - capture_.references.data());
  }

  bool stays(PyObject* const& saved) const { return is_excluded(saved) || is_alone(saved); }

  void restore_list(PyObject* list, Objects saved) {
    Objects now(PySequence_Fast_ITEMS(list), PyList_GET_SIZE(list));
    if (now.size() == saved.size()) {
      for (size_t i = 0; i < saved.size(); ++i) {
        if (now[i] == saved[i] || is_excluded(saved[i])) continue;
        displaced_.push_back(nb::steal(now[i]));
        PyList_SET_ITEM(list, i, Py_NewRef(saved[i]));
      }
      return;
    }
    nb::object items = checked(PyList_New(saved.size()));
    for (size_t i = 0; i < saved.size(); ++i) PyList_SET_ITEM(items.ptr(), i, Py_NewRef(saved[i]));
    for (size_t i = 0; i < std::min<size_t>(saved.size(), PyList_GET_SIZE(list)); ++i) {
      if (is_excluded(saved[i])) PyList_SetItem(items.ptr(), i, Py_NewRef(PyList_GET_ITEM(list, i)));
    }
    displaced_.push_back(checked(PyList_GetSlice(list, 0, PY_SSIZE_T_MAX)));
    check(PyList_SetSlice(list, 0, PY_SSIZE_T_MAX, items.ptr()));
  }

  void restore_set(PyObject* set, Objects saved, std::span<const char> layout) {
    std::vector<char> layout_now;
    std::vector<PyObject*> now = read_set(set, layout_now);
    if (std::ranges::equal(now, saved) && std::ranges::equal(layout_now, layout)) return;
    for (PyObject* key : now) displace(key);
    write_set(set, saved, layout);
  }

  // `owner` is the rule of the object whose attributes these are, if any.
  void restore_dict(PyObject* dict, Objects saved, const Rule* owner) {
    size_t next = 0;
    PyObject *key, *value;
    for (Py_ssize_t at = 0; PyDict_Next(dict, &at, &key, &value);) {
      if (next == saved.size() || key != saved[next]) {
        if ((owner && owner->hides(key)) || (is_alone(value) && !has_key(saved, key))) continue;
        return rebuild_dict(dict, saved, owner);
      }
      PyObject* const& wanted = saved[next + 1];
      if (value != wanted && !is_alone(displace(value)) && !stays(wanted)) {
        check(PyDict_SetItem(dict, key, wanted));
      }
      next += 2;
    }
    if (next != saved.size()) rebuild_dict(dict, saved, owner);
  }

  static bool has_key(Objects saved, PyObject* key) {
    for (size_t i = 0; i < saved.size(); i += 2) {
      if (saved[i] == key) return true;
    }
    return false;
  }

  // Keys came, went or moved. What is hidden or not state stays as it is now.
  void rebuild_dict(PyObject* dict, Objects saved, const Rule* owner) {
    nb::object before = checked(PyDict_New()), after = checked(PyDict_New());
    PyObject *key, *value;
    for (Py_ssize_t at = 0; PyDict_Next(dict, &at, &key, &value);) {
      check(PyDict_SetItem(before.ptr(), key, value));
    }
    displaced_.push_back(before);
    for (size_t i = 0; i < saved.size(); i += 2) {
      value = stays(saved[i + 1]) ? PyDict_GetItem(before.ptr(), saved[i]) : saved[i + 1];
      check(PyDict_SetItem(after.ptr(), saved[i], value ? value : saved[i + 1]));
    }
    for (Py_ssize_t at = 0; PyDict_Next(before.ptr(), &at, &key, &value);) {
      if ((owner && owner->hides(key)) || is_alone(value)) {
        check(PyDict_SetItem(after.ptr(), key, value));
      }
    }
    PyDict_Clear(dict);
    check(PyDict_Update(dict, after.ptr()));
  }

  Capture& capture_;
  // Released only at the end, so that no finalizer sees a half-restored simulation.
  std::vector<nb::object> displaced_;
};

Run hold(Capture& capture, const nb::tuple& objects) {
  for (nb::handle object : objects) capture.references.push_back(Py_NewRef(object.ptr()));
  return {0, objects.size()};
}

}  // namespace

void Capture::ready() {
  for (size_t at = 0; at < entries.size(); ++at) {
    const Entry& entry = entries[current = at];
    if (entry.state) {
      if (entry.rule->ready) call(entry.rule->ready, entry.object, entry.state);
    } else if (entry.rule->kind == Kind::Array) {
      arrays[entry.array].ready(entry.object, bytes_of(entry));
    }
  }
}

void Capture::restore() { Restorer(*this).run(); }

void assign_attributes(nb::handle object, nb::tuple names_and_values) {
  Capture capture;
  Entry entry{object.ptr(), rule_for(object.ptr())};
  entry.attributes = hold(capture, names_and_values);
  Restorer(capture).restore_attributes(entry);
}

void assign_items(nb::handle object, nb::tuple items, nb::bytes set_layout) {
  Capture capture;
  Entry entry{object.ptr(), rule_for(object.ptr())};
  entry.items = hold(capture, items);
  capture.bytes.assign(set_layout.c_str(), set_layout.c_str() + set_layout.size());
  entry.bytes = {0, set_layout.size()};
  Kind kind = entry.rule->kind;
  if (kind == Kind::FrozenSet) return write_set(object.ptr(), capture.references, capture.bytes);
  if (kind != Kind::List && kind != Kind::Set && (kind != Kind::Dict || items.size() % 2)) {
    throw nb::type_error("these items do not fit the container");
  }
  Restorer(capture).restore_items(entry);
}

}  // namespace simsnap

// The visitor that saves.
#include <algorithm>
#include <cstring>
#include <optional>

#include "address_set.hpp"
#include "capture.hpp"
#include "float_mode.hpp"
#include "sets.hpp"
#include "shared_members.hpp"

namespace simsnap {
namespace {

constexpr size_t kMostVouched = 1 << 20;
auto& vouched = *new AddressSet(0);

auto& implier = *new nb::object;
// Where the walk under way on this thread lists the objects whose code uses globals.
thread_local std::vector<PyObject*>* current_users = nullptr;

// A loop saves the same shape again and again, so each walk reserves what the last one needed.
struct {
  size_t entries, references, arrays, bytes;
} last_size;

// A tuple of numbers and strings is a value. A large integer may be a handle, so it does not count.
bool is_plain_tuple(PyObject* object) {
  if (!PyTuple_CheckExact(object)) return false;
  auto is_plain = [](PyObject* item) {
    int overflow = 0;
    if (!PyLong_CheckExact(item)) return is_scalar(item);
    return PyLong_AsLongAndOverflow(item, &overflow) < kLowestAddress && !overflow;
  };
  PyObject** items = PySequence_Fast_ITEMS(object);
  return std::all_of(items, items + PyTuple_GET_SIZE(object), is_plain);
}

class Saver {
 public:
  Saver(Capture& capture, nb::tuple classes)
      : capture_(capture),
        seen_(last_size.entries),
        classes_(std::move(classes)),
        skips_classes_(classes_.size() != 0),
        outer_users_(std::exchange(current_users, &users_)) {}
  ~Saver() { current_users = outer_users_; }

  void walk(nb::handle root, nb::tuple skipped) {
    for (nb::handle object : skipped) seen_.insert(keep(object.ptr()));
    excludes_ = skips_classes_ || skipped.size();
    discover(keep(root.ptr()));
    std::vector<size_t> postponed;
    bool has_implied = false;
    for (size_t next = 0;;) {
      if (next < capture_.entries.size()) {
        if (is_shared(capture_.entries[next].object)) {
          capture_.entries[next++].object = nullptr;
        } else if (capture_.entries[next].rule->last) {
          postponed.push_back(next++);
        } else {
          visit(next++);
        }
      } else if (!users_.empty() && !std::exchange(has_implied, true)) {
        add_implied();
      } else if (!postponed.empty()) {
        visit(postponed.back());
        postponed.pop_back();
      } else {
        break;
      }
    }
    if (!capture_.shared.empty()) {
      std::erase_if(capture_.entries, [](const Entry& entry) { return !entry.object; });
    }
    if (skips_classes_) exclude_classes();
    if (has_handles_) check_owners();
    capture_.doubtful |= has_pointers_ && !has_owner_;
  }

 private:
  void visit(size_t index) {
    // Copying comes first: `discover` may run Python code, which may change the object.
    Entry& entry = capture_.entries[capture_.current = index];
    copy_state(entry);
    copy_attributes(entry);
    Run items = entry.items, attributes = entry.attributes;
    PyObject* hook_state = entry.hook_state;
    for (size_t i = items.begin; i < items.end; ++i) discover(capture_.references[i]);
    for (size_t i = attributes.begin + 1; i < attributes.end; i += 2) {
      discover(capture_.references[i]);
    }
    if (hook_state) discover(hook_state);
    if (met_members_) share(capture_.entries[index].object, *std::exchange(met_members_, nullptr));
  }

  void share(PyObject* world, SharedMembers& members) {
    const Capture& shared = members.capture;
    if (!changed_members_) changed_members_.emplace(0);
    Sharing& sharing = capture_.shared.emplace_back(Sharing{world, &members});
    for (size_t at = 0; at < shared.entries.size(); ++at) {
      const Entry& entry = shared.entries[at];
      has_owner_ |= entry.rule->owns_addresses;
      if (members.is_unchanged(at)) {
        for (PyObject* each : shared.slice(entry.attributes)) discover(each);
      } else {
        sharing.changed.push_back(at);
        changed_members_->insert(entry.object);
        discover(entry.object);
      }
    }
    members.is_outdated = 4 * sharing.changed.size() > shared.entries.size();
    for (PyObject* each : members.others) discover(each);
  }

  bool is_shared(PyObject* object) const {
    auto has_it = [&](const Sharing& each) {
      return each.members->members.contains(uintptr_t(object));
    };
    return std::ranges::any_of(capture_.shared, has_it) &&
           !changed_members_->contains(uintptr_t(object));
  }

  void add_implied() {
    capture_.current = 0;
    nb::list users;
    for (PyObject* user : users_) users.append(nb::handle(user));
    nb::dict implied = nb::cast<nb::dict>(implier(users, adapted_objects()));
    Run run = {capture_.references.size(), capture_.references.size() + 2 * implied.size()};
    for (auto [name, object] : implied) {
      keep(name.ptr());
      keep(object.ptr());
    }
    capture_.implied = run;
    for (auto [name, object] : implied) discover(object.ptr());
  }

  bool is_of_skipped_class(PyObject* object) const {
    for (nb::handle cls : classes_) {
      if (PyObject_TypeCheck(object, reinterpret_cast<PyTypeObject*>(cls.ptr()))) return true;
    }
    return false;
  }

  void exclude_classes() {
    auto exclude = [&](Run run, bool keyed) {
      for (size_t at = run.begin + keyed; at < run.end; at += 1 + keyed) {
        if (is_of_skipped_class(capture_.references[at])) capture_.excluded.insert(at);
      }
    };
    for (const Entry& entry : capture_.entries) {
      exclude(entry.items, entry.keyed);
      exclude(entry.attributes, true);
    }
  }

  void check_owners() {
    for (size_t at = 0; at < capture_.entries.size(); ++at) {
      const Entry& entry = capture_.entries[capture_.current = at];
      if (!entry.rule->owner) continue;
      nb::object owner = checked(PyObject_CallOneArg(entry.rule->owner.ptr(), entry.object));
      if (!owner.is_none() && !is_shared(owner.ptr()) && seen_.insert(owner.ptr())) {
        nb::module_::import_("simsnap.capture.unknown_objects").attr("refuse_orphan")(owner);
      }
    }
  }

  nb::list adapted_objects() const {
    nb::list objects;
    for (const Entry& entry : capture_.entries) {
      if (entry.object && entry.rule->kind == Kind::Adapted)
        objects.append(nb::handle(entry.object));
    }
    for (const Sharing& each : capture_.shared) {
      for (const Entry& entry : each.members->capture.entries)
        objects.append(nb::handle(entry.object));
    }
    return objects;
  }

  PyObject* keep(PyObject* object) {
    capture_.references.push_back(object);
    return Py_NewRef(object);
  }

  void discover(PyObject* object) {
    if (is_scalar(object) || (is_plain_tuple(object) && !capture_.entries.empty())) return;
    if (skips_classes_ && is_of_skipped_class(object)) return;
    const RulePtr& rule = rule_for(object);
    if (rule->kind == Kind::Atom || rule->kind == Kind::Alone || !seen_.insert(object)) return;
    capture_.entries.push_back({object, rule});
    capture_.fallible |= rule->fallible;
    if (rule->uses_globals) users_.push_back(object);
  }

  void copy_state(Entry& entry) {
    PyObject* object = entry.object;
    entry.items.begin = capture_.references.size();
    entry.bytes.begin = capture_.bytes.size();
    switch (entry.rule->kind) {
      case Kind::Tuple:
      case Kind::List:
      case Kind::Dict:
        copy_items(entry, object);
        break;
      case Kind::Set:
      case Kind::FrozenSet:
        for (PyObject* key : read_set(object, capture_.bytes)) keep(key);
        break;
      case Kind::Array:
        if (holds_objects(object)) {
          ask_adapter(entry);
          break;
        }
        entry.array = capture_.arrays.size();
        capture_.arrays.emplace_back(object, capture_.bytes);
        break;
      case Kind::Buffer:
      case Kind::Pointer:
        copy_buffer(entry);
        break;
      case Kind::Adapted:
        capture_.has_engine |= entry.rule->is_engine;
        has_owner_ |= entry.rule->owns_addresses;
        has_handles_ |= entry.rule->owner.is_valid();
        ask_adapter(entry);
        break;
      case Kind::Unknown:
        capture_.doubtful = true;
        break;
      default:
        break;
    }
    entry.items.end = capture_.references.size();
    entry.bytes.end = capture_.bytes.size();
  }

  void copy_items(Entry& entry, PyObject* container) {
    if (PyDict_Check(container)) {
      entry.keyed = true;
      PyObject *key, *value;
      for (Py_ssize_t at = 0; PyDict_Next(container, &at, &key, &value);) {
        keep(key);
        keep(value);
      }
    } else {
      PyObject** items = PySequence_Fast_ITEMS(container);
      Py_ssize_t size = PySequence_Fast_GET_SIZE(container);
      for (Py_ssize_t i = 0; i < size; ++i) {
        // A step has usually pushed them out of the cache.
        if (i + 8 < size) __builtin_prefetch(items[i + 8], 1);
        keep(items[i]);
      }
    }
  }

  void copy_buffer(const Entry& entry) {
    BufferView view(entry.object);
    capture_.bytes.insert(capture_.bytes.end(), view.data(), view.data() + view.size());
    if (entry.rule->kind != Kind::Pointer) return;
    uintptr_t address;
    std::memcpy(&address, view.data(), sizeof address);
    has_pointers_ |= address != 0;
    capture_.doubtful |= address && !vouched.contains(address);
  }

  void ask_adapter(Entry& entry) {
    entry.state = Py_None;
    if (!entry.rule->save) return;
    nb::object saved = entry.rule->last
                           ? entry.rule->save(nb::handle(entry.object), adapted_objects())
                           : checked(PyObject_CallOneArg(entry.rule->save.ptr(), entry.object));
    if (!PyTuple_Check(saved.ptr()) || PyTuple_GET_SIZE(saved.ptr()) != 2) {
      throw nb::type_error("an adapter's save must return (state, references)");
    }
    entry.state = keep(PyTuple_GET_ITEM(saved.ptr(), 0));
    entry.items.begin = capture_.references.size();
    PyObject* references = PyTuple_GET_ITEM(saved.ptr(), 1);
    if (PyTuple_Check(references) || PyList_Check(references) || PyDict_Check(references)) {
      copy_items(entry, references);
    } else if (references == Py_None) {
      return;
    } else if (nb::isinstance<SharedMembers>(references)) {
      meet_members(entry, references);
    } else {
      throw nb::type_error("an adapter's references must be a dict, a tuple or None");
    }
  }

  // `visit` shares them, unless something is excluded, which may be one of them.
  void meet_members(Entry& entry, PyObject* references) {
    auto* members = nb::inst_ptr<SharedMembers>(references);
    entry.keyed = true;
    if (excludes_) {
      for (PyObject* each : members->capture.slice(members->items))
        keep(each ? each : entry.object);
    } else {
      keep(references);
      entry.items.begin = capture_.references.size();
      met_members_ = members;
    }
  }

  void copy_attributes(Entry& entry) {
    const Rule& rule = *entry.rule;
    // The hook goes first, as it may settle attributes such as a cache.
    if (rule.save_hook) {
      entry.hook_state = keep(checked(PyObject_CallOneArg(rule.save_hook.ptr(), entry.object)).ptr());
    }
    if (rule.has_dict && has_attributes(entry.object)) {
      entry.dict = keep(checked(PyObject_GenericGetDict(entry.object, nullptr)).ptr());
    }
    entry.attributes.begin = capture_.references.size();
    for (const Slot& slot : rule.slots) {
      if (PyObject* value = slot_of(entry.object, slot)) {
        keep(slot.name.ptr());
        keep(value);
      }
    }
    // An object that is its own __dict__ has been copied as a dict already.
    if (entry.dict && entry.dict != entry.object) {
      PyObject *name, *value;
      for (Py_ssize_t at = 0; PyDict_Next(entry.dict, &at, &name, &value);) {
        if (rule.hides(name)) continue;
        keep(name);
        keep(value);
      }
    }
    entry.attributes.end = capture_.references.size();
  }

  Capture& capture_;
  AddressSet seen_;
  nb::tuple classes_;
  bool skips_classes_, excludes_ = false;
  SharedMembers* met_members_ = nullptr;
  std::optional<AddressSet> changed_members_;
  std::vector<PyObject*> users_;
  std::vector<PyObject*>* outer_users_;
  bool has_pointers_ = false, has_owner_ = false, has_handles_ = false;
};

template <class T>
void trim(T& values) {
  if (values.capacity() > values.size() + values.size() / 4 + 16) values.shrink_to_fit();
}

}  // namespace

void set_implier(nb::object imply) { implier = std::move(imply); }

void note_user(nb::handle object) {
  if (current_users) current_users->push_back(object.ptr());
}

void vouch_for(uintptr_t address) {
  if (vouched.size() >= kMostVouched) forget_vouched();
  vouched.insert(address);
}

void forget_vouched() { vouched = AddressSet(0); }

Capture::Capture(Capture& source, PyObject* its_object)
    : older(std::exchange(newest, this)), arrays(source.arrays), bytes(source.bytes),
      lender(Py_NewRef(its_object)), excluded(source.excluded), implied(source.implied),
      float_mode(source.float_mode), has_engine(source.has_engine), fallible(source.fallible),
      doubtful(source.doubtful) {
  older->newer = this;
}

void Capture::save(nb::handle root, nb::tuple skipped, nb::tuple classes) {
  clear();
  float_mode = simsnap::float_mode();
  entries.reserve(last_size.entries);
  references.reserve(last_size.references);
  arrays.reserve(last_size.arrays);
  bytes.reserve(last_size.bytes);
  Saver(*this, classes).walk(root, skipped);
  last_size = {entries.size(), references.size(), arrays.size(), bytes.size()};
  trim(entries);
  trim(references);
  trim(arrays);
  trim(bytes);
  for (size_t at = 0; at < entries.size(); ++at) {
    const Entry& entry = entries[current = at];
    if (!entry.state || !entry.rule->held_by) continue;
    entry.rule->held_by(nb::handle(entry.object), nb::handle(entry.state), nb::find(this));
  }
}

void Capture::exclude(nb::handle parent, bool is_attribute, nb::handle key) {
  auto entry = std::ranges::find(entries, parent.ptr(), &Entry::object);
  if (entry == entries.end()) return;
  Run run = is_attribute ? entry->attributes : entry->items;
  if (!is_attribute && !entry->keyed) {
    size_t at = run.begin + nb::cast<size_t>(key);
    if (at < run.end) excluded.insert(at);
    return;
  }
  for (size_t at = run.begin; at < run.end; at += 2) {
    if (key.is(references[at]) || (is_scalar(references[at]) && key.equal(nb::handle(references[at])))) {
      excluded.insert(at + 1);
    }
  }
}

void Capture::drop(nb::handle object) {
  std::erase_if(entries, [&](const Entry& entry) { return object.is(entry.object); });
}

void Capture::clear() {
  current = 0;
  // Emptied first: releasing an object may start the collector, which reads these.
  auto released = std::exchange(references, {});
  entries.clear();
  own_arrays.clear();
  own_bytes.clear();
  shared.clear();
  excluded.clear();
  implied = {};
  if (lender) released = {std::exchange(lender, nullptr)};
  for (PyObject* object : released) Py_XDECREF(object);
}

}  // namespace simsnap

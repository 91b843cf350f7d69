#include "twins.hpp"

#include "reference_count.hpp"

namespace simsnap {
namespace {

constexpr uint32_t kNone = EntryIndex::kNone;

nb::handle or_none(PyObject* object) { return object ? object : Py_None; }

// A chain of tuples or adapters may be far deeper than the stack.
struct Deeper {
  Deeper() {
    if (Py_EnterRecursiveCall("")) throw nb::python_error();
  }
  ~Deeper() { Py_LeaveRecursiveCall(); }
};

}  // namespace

Twins::Twins(Capture& saved, nb::object rules)
    : pairing_(saved), saved_(saved), rules_(rules), constants_(rules.attr("constant_ids")),
      twins_(saved.entries.size()), is_started_(saved.entries.size()) {
  for (const Entry& entry : saved.entries) {
    has_addresses_ |= entry.rule->owns_addresses;
    if (entry.dict && is_constant(entry.dict)) needs_tree("a __dict__ is a module's or a class's");
  }
}

void Twins::match(Capture& live) {
  pairing_.match(*(live_ = &live));
  nb::list objects;
  for (size_t at = 0; at < saved_.entries.size(); ++at) {
    const Rule& rule = *saved_.entries[at].rule;
    PyObject* partner = pairing_.partners[at];
    if (partner && at && partner != saved_.entries[at].object && is_constant(partner)) {
      needs_tree("the simulation holds a constant where the saved run does not");
    }
    if (!rule.check_sharing) continue;
    for (const Entry& entry : std::span(live.entries).subspan(objects.size())) {
      objects.append(nb::handle(entry.object));
    }
    rule.check_sharing(or_none(partner), objects);
  }
}

nb::list Twins::held_outside(const Capture& live) const {
  std::vector<PyObject*> asked;
  for (const Entry& entry : std::span(live.entries).subspan(1)) {
    if (entry.rule->is_data && pairing_.index[entry.object] == kNone) asked.push_back(entry.object);
  }
  return outside_references_to(asked, live);
}

nb::object Twins::write() {
  // They may refer to this object, in a cycle that the collector cannot see.
  std::unique_ptr<Twins, void (*)(Twins*)> forget(this, [](Twins* twins) { twins->finishers_.clear(); });
  nb::object root = of(saved_.entries[0].object);
  for (size_t at = saved_.implied.begin + 1; at < saved_.implied.end; at += 2) of_place(at);
  // The plain state is written by restoring a capture that has the twins for objects.
  Capture translated;
  std::vector<std::pair<uint32_t, nb::object>> hooks;
  for (size_t next = 0; next < unfilled_.size(); ++next) {
    const Entry& entry = saved_.entries[unfilled_[next]];
    Entry twin{twins_[unfilled_[next]].ptr(), entry.rule};
    twin.items = translate(entry.items, translated);
    twin.attributes = translate(entry.attributes, translated);
    auto layout = saved_.bytes_of(entry);
    twin.bytes = {translated.bytes.size(), translated.bytes.size() + layout.size()};
    translated.bytes.insert(translated.bytes.end(), layout.begin(), layout.end());
    translated.entries.push_back(twin);
    if (entry.hook_state) hooks.emplace_back(unfilled_[next], of(entry.hook_state));
  }
  translated.restore();
  for (size_t next = 0; next < finishers_.size(); ++next) nb::borrow(finishers_[next])();
  // Inner objects first, so that a hook finds its parts restored.
  for (auto hook = hooks.rbegin(); hook != hooks.rend(); ++hook) {
    saved_.entries[hook->first].rule->load_hook(twins_[hook->first], hook->second);
  }
  return root;
}

Run Twins::translate(Run run, Capture& into) {
  size_t begin = into.references.size();
  for (size_t at = run.begin; at < run.end; ++at) {
    into.references.push_back(of_place(at).release().ptr());
  }
  return {begin, into.references.size()};
}

nb::object Twins::of_place(size_t reference) {
  PyObject* object = saved_.references[reference];
  if (saved_.excluded.empty() || !saved_.excluded.contains(reference)) return of(object);
  auto found = pairing_.excluded.find(reference);
  if (found != pairing_.excluded.end()) return nb::borrow(found->second);
  return rules_.attr("stand_in")(nb::handle(object));
}

nb::object Twins::of(nb::handle object) {
  if (PyLong_CheckExact(object.ptr())) return of_integer(object);
  if (is_scalar(object.ptr())) return nb::borrow(object);
  uint32_t at = pairing_.index[object.ptr()];
  if (at == kNone) {
    if (!is_left_out(object.ptr())) return nb::borrow(object);
    auto found = pairing_.kept.find(object.ptr());
    return found == pairing_.kept.end() ? rules_.attr("stand_in")(object) : nb::borrow(found->second);
  }
  if (twins_[at]) return twins_[at];
  if (is_started_[at]) {
    if (!saved_.entries[at].rule->fixed || !pairing_.partners[at]) needs_tree("a cycle");
    return nb::borrow(pairing_.partners[at]);
  }
  is_started_[at] = true;
  if (is_shared(at)) return twins_[at] = nb::borrow(object);
  Deeper deeper;
  assign(object, make(at));
  return twins_[at];
}

// An integer may be the id() of an object, or the address of an engine's part.
nb::object Twins::of_integer(nb::handle number) {
  int overflow = 0;
  long long value = PyLong_AsLongLongAndOverflow(number.ptr(), &overflow);
  if (value < kLowestAddress || value % sizeof(void*)) return nb::borrow(number);
  auto* address = reinterpret_cast<PyObject*>(value);
  if (value >= kLowestId && pairing_.index[address] != kNone) {
    return checked(PyLong_FromVoidPtr(of(address).ptr()));
  }
  if (has_addresses_ && rules_.attr("is_address")(number).is(Py_True)) needs_tree("a raw handle");
  return nb::borrow(number);
}

void Twins::assign(nb::handle object, nb::handle twin) {
  uint32_t at = entry_of(object);
  if (!twins_[at] && saved_.entries[at].rule->kind != Kind::Array) unfilled_.push_back(at);
  twins_[at] = nb::borrow(twin);
}

bool Twins::is_constant(PyObject* object) const {
  if (!PySet_GET_SIZE(constants_.ptr())) return false;
  return PySet_Contains(constants_.ptr(), checked(PyLong_FromVoidPtr(object)).ptr()) > 0;
}

// What belongs to a module or a class exists once. If both hold it, it is restored as it stands.
bool Twins::is_shared(uint32_t at) {
  const Entry& entry = saved_.entries[at];
  if (at == 0 || pairing_.partners[at] == entry.object) return false;
  if (!entry.rule->defines(entry.object) && !is_constant(entry.object)) return false;
  return rules_.attr("is_shared")(nb::handle(entry.object)).is(Py_True);
}

nb::object Twins::make(uint32_t at) {
  const Entry& entry = saved_.entries[at];
  PyObject* partner = pairing_.partners[at];
  switch (entry.rule->kind) {
    case Kind::Adapted:
      return make_adapted(entry, partner);
    case Kind::Array:
      return make_array(at);
    case Kind::Tuple:
      return make_tuple(entry, partner);
    case Kind::FrozenSet:
      // The hashes of new items may need attributes that they do not have yet.
      for (size_t i = entry.items.begin; i < entry.items.end; ++i) {
        if (!of_place(i).is(saved_.references[i])) needs_tree("a frozenset of objects");
      }
      if (entry.rule->has_dict) needs_tree("a frozenset with attributes");
      return nb::borrow(entry.object);
    default:
      if (partner) return nb::borrow(partner);
      if (entry.rule->allocate) return entry.rule->allocate();
      return rules_.attr("blank")(nb::handle(entry.object));
  }
}

nb::object Twins::make_adapted(const Entry& entry, PyObject* partner) {
  auto excluded = saved_.excluded.lower_bound(entry.items.begin);
  if (excluded != saved_.excluded.end() && *excluded < entry.items.end) needs_tree("an exclusion");
  nb::object self = nb::find(this);
  PyObject* arguments[] = {or_none(partner).ptr(), entry.object, entry.state, self.ptr()};
  nb::object twin = checked(PyObject_Vectorcall(entry.rule->transfer.ptr(), arguments, 4, nullptr));
  if (twin.is(Py_NotImplemented)) needs_tree("an adapter declined");
  return twin;
}

nb::object Twins::make_tuple(const Entry& entry, PyObject* partner) {
  auto* type = reinterpret_cast<PyTypeObject*>(entry.rule->cls.ptr());
  Py_ssize_t size = entry.items.end - entry.items.begin;
  nb::list items;
  for (size_t at = entry.items.begin; at < entry.items.end; ++at) items.append(of_place(at));
  auto holds_them = [&](PyObject* tuple) {
    PyObject** wanted = PySequence_Fast_ITEMS(items.ptr());
    return tuple && PyTuple_GET_SIZE(tuple) == size &&
           std::equal(wanted, wanted + size, PySequence_Fast_ITEMS(tuple));
  };
  if (holds_them(partner)) return nb::borrow(partner);
  if (!entry.rule->has_dict && holds_them(entry.object)) return nb::borrow(entry.object);
  return checked(PyTuple_Type.tp_new(type, nb::make_tuple(items).ptr(), nullptr));
}

nb::object Twins::make_array(uint32_t at) {
  const Entry& entry = saved_.entries[at];
  const SavedArray& array = saved_.arrays[entry.array];
  auto bytes = saved_.bytes_of(entry);
  PyObject* owner = entry.object;
  while (PyObject* base = memory_owner(owner)) owner = base;
  if (!owns_memory(owner)) {
    return rules_.attr("engine_view")(at, or_none(pairing_.partners[at]), nb::find(this));
  }
  if (owner == entry.object) return array.copy(pairing_.partners[at], bytes);
  if (uint32_t whole = pairing_.index[owner]; whole != kNone) {
    const char* start = saved_.arrays[saved_.entries[whole].array].address();
    return array.view(of(owner).ptr(), start, bytes);
  }
  if (live_ && is_constant(owner)) needs_tree("a view of a module's array");
  nb::object& memory = memory_[owner];
  if (!memory) memory = memory_like(owner);
  nb::object view = array.view(memory.ptr(), memory_of(owner), bytes);
  array.copy_into(view.ptr(), 0, bytes);
  return view;
}

uint32_t Twins::entry_of(nb::handle object) const {
  uint32_t at = pairing_.index[object.ptr()];
  if (at == kNone) throw nb::key_error("the object was not captured");
  return at;
}

nb::object Twins::partner_of(nb::handle object) const {
  return nb::borrow(or_none(pairing_.partners[entry_of(object)]));
}

nb::object Twins::state_of(nb::handle object) const {
  return nb::borrow(or_none(saved_.entries[entry_of(object)].state));
}

nb::object Twins::references_of(nb::handle object) const {
  const Entry& entry = saved_.entries[entry_of(object)];
  nb::list items;
  for (PyObject* item : saved_.slice(entry.items)) items.append(nb::handle(item));
  return nb::make_tuple(items, entry.keyed);
}

void bind_twins(nb::module_& module) {
  nb::class_<Twins>(module, "Twins", nb::is_weak_referenceable())
      .def(nb::init<Capture&, nb::object>(), nb::keep_alive<1, 2>())
      .def("match", &Twins::match, nb::keep_alive<1, 2>())
      .def("held_outside", &Twins::held_outside)
      .def("write", &Twins::write)
      .def("__getitem__", &Twins::of, nb::arg().none())
      .def("__contains__", &Twins::has, nb::arg().none())
      .def("__setitem__", &Twins::assign)
      .def("partner_of", &Twins::partner_of)
      .def("state_of", &Twins::state_of)
      .def("references_of", &Twins::references_of)
      .def("after", &Twins::after);
}

}  // namespace simsnap

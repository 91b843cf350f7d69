#include "fingerprint.hpp"

#include <cstring>

#include "attachments.hpp"

namespace munk {
namespace {

uint64_t bits_at(const void* address) {
  uint64_t bits;
  std::memcpy(&bits, address, sizeof bits);
  return bits;
}

void note_places(auto& places, const auto&... fields) {
  (places.push_back({&fields, bits_at(&fields)}), ...);
}

bool are_unchanged(const auto& places) {
  return std::ranges::all_of(places,
                             [](auto& place) { return bits_at(place.address) == place.bits; });
}

// What a dict or a set lists, or else the object itself. Pymunk 6 lists shapes by their ids, and
// all versions list handlers by their types, so a dict's value counts unless it is None.
void each_entry(nb::handle list, auto visit) {
  if (PyDict_Check(list.ptr())) {
    each_item(list.ptr(), [&](auto* key, auto* value) { visit(value == Py_None ? key : value); });
  } else if (!PySet_CheckExact(list.ptr())) {
    visit(list.ptr());
  } else if (PySet_GET_SIZE(list.ptr())) {
    simsnap::NoCollection no_collection;  // The iterator is a new object.
    for (nb::handle entry : list) visit(entry.ptr());
  }
}

std::vector<PyObject*> entries_of(nb::handle list) {
  std::vector<PyObject*> entries;
  each_entry(list, [&](PyObject* entry) { entries.push_back(entry); });
  return entries;
}

bool has_entries(nb::handle list, const std::vector<PyObject*>& entries) {
  size_t count = 0;
  bool is_same = true;
  each_entry(list, [&](PyObject* entry) {
    is_same = is_same && count < entries.size() && entry == entries[count++];
  });
  return is_same && count == entries.size();
}

}  // namespace

Fingerprint::Fingerprint(nb::handle space) : space_(space_in(space)) {
  simsnap::NoCollection no_collection;
  auto listed = [&](const Attribute& attribute) {
    return of_space_.emplace_back(&attribute, entries_of(attribute.of(space))).second;
  };
  for (PyObject* body : listed(attributes::bodies)) note_body(body);
  if (PyObject* body = listed(attributes::static_body).at(0); body != Py_None) note_body(body);
  for (PyObject* shape : listed(attributes::shapes)) note_shape(shape);
  for (PyObject* constraint : listed(attributes::constraints)) note_constraint(constraint);
  listed(attributes::handlers);
  listed(layout.chipmunk ? attributes::removed_shapes : attributes::bodies_to_check);
}

// PEP 509 gives a dict a new version at each change. PEP 699 took that promise back.
void Fingerprint::note_version([[maybe_unused]] PyObject* dict) {
#if PY_VERSION_HEX < 0x030C0000
  note_places(versions_, reinterpret_cast<PyDictObject*>(dict)->ma_version_tag);
#endif
}

Attributes Fingerprint::note_dict(nb::handle object) {
  Attributes own(object);
  objects_.insert(objects_.end(), {nb::borrow(object), own.dict});
  note_places(dict_slots_, *_PyObject_GetDictPtr(object.ptr()));
  note_version(own.dict.ptr());
  return own;
}

nb::object Fingerprint::note(const Attributes& own, const Attribute& attribute) {
  Item item{own.dict.ptr()};
  for (Py_ssize_t next = 0; PyDict_Next(item.dict, &next, &item.key, &item.value);
       item.position = next) {
    if (!attribute.name().is(item.key)) continue;
    items_.push_back(item);
    return objects_.emplace_back(nb::borrow(item.value));
  }
  note_entries(own.dict);  // It is the class's, for as long as the object gets none of its own.
  return attribute.of(own);
}

template <class T>
T* Fingerprint::note_pointer(const Attributes& own, const Attribute& attribute) {
  T* native = pointer_in<T>(own, attribute);
  nb::object cdata = note(own, attribute);
  // Not held: a second `__init__` must go on freeing the engine's object.
  if (objects_.back().is(cdata)) objects_.pop_back();
  note_places(in_python_, reinterpret_cast<CData*>(cdata.ptr())->address);
  return native;
}

void Fingerprint::note_entries(nb::handle container) {
  if (PyDict_Check(container.ptr())) {
    note_places(in_python_, reinterpret_cast<PyDictObject*>(container.ptr())->ma_used);
    note_version(container.ptr());
    Item item{container.ptr()};
    for (Py_ssize_t next = 0; PyDict_Next(item.dict, &next, &item.key, &item.value);
         item.position = next) {
      items_.push_back(item);
    }
  } else {
    sets_.emplace_back(container.ptr(), entries_of(container));
  }
}

void Fingerprint::note_body(nb::handle object) {
  Attributes own = note_dict(object);
  Body* body = note_pointer<Body>(own, attributes::body);
  note(own, attributes::space);
  note_places(in_engine_, body->space, body->shapes);
  // These two give its type, which says which index holds the shapes that it left behind.
  if (!body->space && body->shapes) note_places(in_engine_, body->motion.mass, body->idle_time);
  for (Shape* shape = body->shapes; shape; shape = shape->next) {
    note_places(in_engine_, shape->next, shape->space);
  }
  // These refuse an attribute that the user has overwritten.
  Attachments::shapes_of(own);
  Attachments::constraints_of(own);
  for (const Attribute* attribute : {&attributes::shapes, &attributes::constraints}) {
    nb::object list = note(own, *attribute);
    note_entries(PyDict_Check(list.ptr()) ? list : note(note_dict(list), attributes::data));
  }
}

void Fingerprint::note_shape(nb::handle object) {
  Attributes own = note_dict(object);
  Shape* shape = note_pointer<Shape>(own, attributes::shape);
  nb::object body = target(note(own, attributes::body));
  note(own, attributes::space);
  note_places(in_engine_, shape->space, shape->body, shape->id);
  if (*shape->kind == ShapeType::kPolygon)
    note_places(in_engine_, static_cast<Polygon*>(shape)->corners);
  // `list_space` refuses a shape whose body is gone.
  if (shape->space == space_ && shape->body->space != space_ && !body.is_none()) note_body(body);
}

void Fingerprint::note_constraint(nb::handle object) {
  Attributes own = note_dict(object);
  Constraint* constraint = note_pointer<Constraint>(own, attributes::constraint);
  nb::object a = note(own, attributes::a), b = note(own, attributes::b);
  note_places(in_engine_, constraint->space, constraint->a, constraint->b);
  if (constraint->space != space_) return;
  if (constraint->a->space != space_) note_body(a);
  if (constraint->b->space != space_) note_body(b);
}

bool Fingerprint::dicts_match() const {
  if (!versions_.empty() && are_unchanged(versions_)) return true;
  // A step has pushed most of this memory out of the cache, so it is fetched some items ahead.
  constexpr size_t kAhead = 12;
  for (size_t at = 0; at < items_.size(); ++at) {
    if (at + 2 * kAhead < items_.size()) {
      auto* dict = reinterpret_cast<PyDictObject*>(items_[at + kAhead].dict);
      __builtin_prefetch(items_[at + 2 * kAhead].dict);
      __builtin_prefetch(dict->ma_values ? static_cast<void*>(dict->ma_values) : dict->ma_keys);
    }
    Item now = items_[at];
    if (!PyDict_Next(now.dict, &now.position, &now.key, &now.value)) return false;
    if (now.key != items_[at].key || now.value != items_[at].value) return false;
  }
  if (!are_unchanged(in_python_)) return false;
  for (Place& version : versions_) version.bits = bits_at(version.address);
  return true;
}

bool Fingerprint::matches(nb::handle space) const {
  Attributes own(space);
  if (space_in(space) != space_) return false;
  for (const auto& [attribute, entries] : of_space_) {
    if (!has_entries(attribute->of(own), entries)) return false;
  }
  if (!are_unchanged(dict_slots_) || !dicts_match()) return false;
  for (const auto& [set, entries] : sets_) {
    if (!has_entries(set, entries)) return false;
  }
  return are_unchanged(in_engine_);
}

}  // namespace munk

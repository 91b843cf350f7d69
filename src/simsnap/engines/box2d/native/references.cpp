#include "references.hpp"

#include <nanobind/stl/pair.h>

#include <cstring>

#include "world.hpp"

namespace nb = nanobind;

namespace simsnap::box2d {
namespace {

// The binding keeps a world's callbacks alive in a dict, beside the engine's own pointers.
struct Callback {
  const char* property;
  const char *key, *classname;
  Reference<void> Header::* pointer;
  nb::handle property_name, key_name;
};

Callback callbacks[] = {
    {"contactListener", "contact", "b2ContactListener", &Header::contact_listener, {}, {}},
    {"contactFilter", "contactfilter", "b2ContactFilter", &Header::contact_filter, {}, {}},
    {"destructionListener",
     "destruction",
     "b2DestructionListener",
     &Header::destruction_listener,
     {},
     {}},
};
nb::handle callbacks_name;

nb::handle intern(const char* text) { return PyUnicode_InternFromString(text); }

bool points_to(PyObject* proxy, void* address) {
  for (SwigPointer* base = proxy ? find_pointer(proxy) : nullptr; base; base = base->next) {
    if (base->address == address) return true;
  }
  return false;
}

// box2d-py has one dict for all worlds, so a restore of one could free another's callbacks.
// Each world gets its own, with those among `candidates` that it points to.
void adopt(nb::handle owner, nb::list candidates) {
  const Header& header = World::of(owner).live().header;
  nb::object shared = nb::getattr(owner.type(), callbacks_name, nb::none());
  if (shared.is_none() || !shared.is(owner.attr(callbacks_name))) return;
  nb::dict own;
  if (header.debug_draw) own.update(shared);
  for (const Callback& callback : callbacks) {
    own[callback.key_name] = nb::none();
    for (nb::handle each : candidates) {
      if (points_to(each.ptr(), (header.*callback.pointer).address)) own[callback.key_name] = each;
    }
  }
  owner.attr(callbacks_name) = own;
}

nb::tuple save_world(nb::handle owner) {
  if (!pointer_of(owner).owns) return nb::make_tuple(nb::none(), nb::none());
  NoCollection paused;
  State state = World::of(owner).save();
  nb::dict references, held = nb::cast<nb::dict>(owner.attr(callbacks_name));
  for (const Callback& callback : callbacks) {
    void* address = (state.memory->header.*callback.pointer).address;
    if (!address || address == engine.default_filter || address == engine.default_listener)
      continue;
    PyObject* object = PyDict_GetItem(held.ptr(), callback.key_name.ptr());
    if (!points_to(object, address)) {
      throw Unsupported(std::string("this b2World's ") + callback.property +
                        " was not set through the world itself; assign it to world." +
                        callback.property);
    }
    references[callback.property_name] = nb::handle(object);
  }
  for (const Label& label : state.memory->census->labels) {
    references[label.name] = nb::handle(label.user_data);
  }
  return nb::make_tuple(nb::make_tuple(std::move(state), references), references);
}

void ready_world(nb::handle owner, nb::handle saved) {
  if (!saved.is_none()) World::of(owner).refuse_if_busy();
}

void restore_world(nb::handle owner, nb::handle saved) {
  if (saved.is_none()) return;
  auto [state, references] = nb::cast<std::pair<const State*, nb::dict>>(saved);
  nb::dict held = nb::cast<nb::dict>(owner.attr(callbacks_name));
  // The callbacks that are replaced must outlive the engine's pointers to them.
  nb::object replaced[std::size(callbacks)];
  NoCollection paused;
  for (size_t i = 0; i < std::size(callbacks); ++i) {
    PyObject* wanted = PyDict_GetItem(references.ptr(), callbacks[i].property_name.ptr());
    replaced[i] = nb::borrow(PyDict_GetItem(held.ptr(), callbacks[i].key_name.ptr()));
    if (replaced[i].ptr() != wanted)
      held[callbacks[i].key_name] = nb::handle(wanted ? wanted : Py_None);
  }
  World::of(owner).restore(*state);
}

// Gives a world that was just rebuilt its callbacks and user data. `references` is untrusted.
void attach(nb::handle owner, nb::dict references) {
  NoCollection paused;
  EngineWorld& world = World::of(owner).live();
  nb::dict held = nb::cast<nb::dict>(owner.attr(callbacks_name));
  size_t others = references.size();
  for (const Callback& callback : callbacks) {
    PyObject* object = PyDict_GetItem(references.ptr(), callback.property_name.ptr());
    if (!object) continue;
    --others;
    SwigPointer* base = find_pointer(object);
    // SWIG puts "_p_" before the name of a class.
    while (base && std::strcmp(base->type->name + 3, callback.classname)) base = base->next;
    if (!base)
      throw Damaged(std::string("the ") + callback.property + " is not a " + callback.classname);
    held[callback.key_name] = nb::handle(object);
    (world.header.*callback.pointer).address = base->address;
  }
  if (others) give_user_data(world, references);
}

}  // namespace

void drop_callbacks(nb::handle owner) {
  nb::dict held = nb::cast<nb::dict>(owner.attr(callbacks_name));
  for (const Callback& callback : callbacks) held[callback.key_name] = nb::none();
}

void bind_references(nb::module_& m) {
  callbacks_name = intern("_b2World__data");
  for (Callback& callback : callbacks) {
    callback.property_name = intern(callback.property);
    callback.key_name = intern(callback.key);
  }
  m.def("adopt", adopt);
  m.def("save_world", save_world);
  m.def("ready_world", ready_world, nb::arg(), nb::arg().none());
  m.def("restore_world", restore_world, nb::arg(), nb::arg().none());
  m.def("attach", attach);
}

}  // namespace simsnap::box2d

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <cstring>

#include "calls.hpp"
#include "conversion.hpp"
#include "record_codec.hpp"
#include "transfer.hpp"

namespace nb = nanobind;
using namespace simsnap::box2d;
using simsnap::NoCollection, simsnap::Unsupported;

namespace {

// The binding keeps a world's callbacks alive in a dict, beside the engine's own pointers.
struct Callback {
  const char* property;
  const char* key;
  Reference<void> Header::* pointer;
  nb::handle property_name, key_name;
};

Callback callbacks[] = {
    {"contactListener", "contact", &Header::contact_listener, {}, {}},
    {"contactFilter", "contactfilter", &Header::contact_filter, {}, {}},
    {"destructionListener", "destruction", &Header::destruction_listener, {}, {}},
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

// After a rebuild, the engine points to none of the user's callbacks.
void drop_callbacks(nb::handle owner) {
  nb::dict held = nb::cast<nb::dict>(owner.attr(callbacks_name));
  for (const Callback& callback : callbacks) held[callback.key_name] = nb::none();
}

nb::object world_at(const void* address) {
  World* world = World::containing(address);
  return world ? world->owner() : nb::none();
}

nb::object owner_of(nb::handle proxy) {
  SwigPointer& pointer = pointer_of(proxy);
  return pointer.owns || is_retired(pointer) ? nb::none() : world_at(pointer.address);
}

// The hot path for a class of plain data. A view has no state of its own.
struct Plain {
  size_t size;

  nb::tuple save(nb::handle proxy) const {
    SwigPointer& pointer = pointer_of(proxy);
    if (pointer.owns) return nb::make_tuple(nb::bytes(pointer.address, size), nb::none());
    if (!is_retired(pointer) && !World::containing(pointer.address)) {
      throw Unsupported(
          std::string("this ") + Py_TYPE(proxy.ptr())->tp_name + " is a view into another " +
          "Box2D value, which may be gone; keep that value, or a copy of this one, instead");
    }
    return nb::make_tuple(nb::none(), nb::none());
  }

  void restore(nb::handle proxy, nb::handle saved) const {
    if (saved.is_none()) return;
    nb::bytes bytes = nb::cast<nb::bytes>(saved);
    std::memcpy(pointer_of(proxy).address, bytes.data(), std::min(size, bytes.size()));
  }
};

const ProxyClass& watched_class(nb::handle cls) {
  const ProxyClass* found = find_class(cls);
  if (!found) throw nb::type_error("not one of Box2D's own classes");
  return *found;
}

uintptr_t number(const void* address) { return reinterpret_cast<uintptr_t>(address); }
void* pointer_to(uintptr_t address) { return reinterpret_cast<void*>(address); }

void bind_setup(nb::module_& m) {
  m.def("open", [](const std::string& path, nb::type_object pointer_type,
                   const Engine::Kinds& shapes, const Engine::Kinds& joints) {
    swig_pointer_type = reinterpret_cast<PyTypeObject*>(pointer_type.release().ptr());
    engine.open(path, shapes, joints);
  });
  m.def("joint_vtable", [](int kind) { return number(engine.joints.at(kind).vtable); });
  m.def("watch_class", watch_class);
  m.def("watch_destruction", [](nb::handle cls) { World::watch_destruction(watched_class(cls)); });
  m.def("unwind_stack_allocator", unwind_stack_allocator);
  m.def("watch_call", watch_call);
  m.def("before_first_call", before_first_call);
  m.def("existing_proxies", existing_proxies);
  m.def("adopt", adopt);
  m.def("watch", [](nb::handle proxy) { watch(proxy, watched_class(proxy.type())); });
}

void bind_proxies(nb::module_& m) {
  m.def("address", [](nb::handle proxy) { return number(pointer_of(proxy).address); });
  m.def("is_retired", [](nb::handle proxy) { return is_retired(pointer_of(proxy)); });
  m.def("owner", owner_of);
  m.def("world_at", [](uintptr_t address) { return world_at(pointer_to(address)); });
  m.def("proxy", [](nb::handle cls, uintptr_t address) {
    return make_proxy(watched_class(cls), pointer_to(address));
  });
  nb::class_<Plain>(m, "Plain")
      .def(nb::init<size_t>())
      .def("save", &Plain::save)
      .def("restore", &Plain::restore, nb::arg(), nb::arg().none());
}

void bind_worlds(nb::module_& m) {
  nb::class_<State>(m, "State", nb::is_weak_referenceable())
      .def("contents", &State::contents)
      .def("read", [](const State& state, uintptr_t address, size_t size) {
        return simsnap::filled_bytes(
            size, [&](char* bytes) { state.memory->read(pointer_to(address), size, bytes); });
      });
  m.def("save_world", save_world);
  m.def("ready_world", ready_world, nb::arg(), nb::arg().none());
  m.def("restore_world", restore_world, nb::arg(), nb::arg().none());
  m.def("user_data", [](nb::handle owner) {
    nb::list found;
    if (!pointer_of(owner).owns) return found;
    for (PyObject* each : user_data_in(World::of(owner).live())) found.append(nb::handle(each));
    return found;
  });
  m.def("give_user_data", [](nb::handle owner, nb::dict references) {
    NoCollection paused;
    give_user_data(World::of(owner).live(), references);
  });
  m.def("retired_in",
        [](nb::handle owner, const State& state) { return World::of(owner).retired_in(state); });
}

// The address, path and class of each part.
nb::list parts_of(const Contents& contents) {
  nb::list parts;
  auto add = [&](const auto& part, const std::string& path) {
    parts.append(nb::make_tuple(number(part.address), path, name_of(part.value)));
  };
  auto each = [](const std::string& list, const auto& all, auto visit) {
    for (size_t i = 0; i < all.size(); ++i) visit(all[i], list + "/" + std::to_string(i));
  };
  each("bodies", contents.bodies, [&](const BodyCopy& body, const std::string& at) {
    add(body, at);
    each(at, body.fixtures, [&](const FixtureCopy& fixture, const std::string& path) {
      add(fixture, path);
      add(fixture.shape, path + "/shape");
    });
  });
  each("joints", contents.joints, add);
  each("contacts", contents.contacts, add);
  return parts;
}

void bind_contents(nb::module_& m) {
  nb::class_<Contents>(m, "Contents")
      .def("__init__",
           [](Contents* self, nb::handle rows) {
             Contents contents = from_python<Contents>(rows);
             validate(contents);
             new (self) Contents(std::move(contents));
           })
      .def("rows", to_python<Contents>)
      .def("parts", parts_of)
      .def("difference_from",
           [](const Contents& saved, nb::handle owner) {
             return scene_difference(saved, World::of(owner).contents());
           })
      .def("rebuild", [](Contents& contents, nb::handle owner) {
        World& world = World::of(owner);
        world.rebuild(contents, world.contents());
        drop_callbacks(owner);
      });
}

void bind_transfer(nb::module_& m) {
  m.def("transfer_world", [](nb::handle twin, nb::handle owner, const State& state) {
    if (!transfer_world(World::of(twin), World::of(owner), state)) return false;
    drop_callbacks(twin);
    return true;
  });
  auto proxy = [](nb::handle cls, nb::handle partner, nb::handle obj, nb::handle twins) {
    return transfer_proxy(watched_class(cls), partner, obj, twins);
  };
  m.def("transfer_proxy", proxy, nb::arg(), nb::arg().none(), nb::arg(), nb::arg());
  m.def("transfer_address", [](nb::handle twin, uintptr_t address, std::string_view classname) {
    return number(transfer_address(World::of(twin), pointer_to(address), classname));
  });
}

void bind_raw_memory(nb::module_& m) {
  m.def("read_shape", [](uintptr_t address) {
    ShapeCopy shape = read_shape(reinterpret_cast<Shape*>(address), nullptr);
    return to_python(shape);
  });
  m.def("write_shape", [](uintptr_t address, nb::handle shape) {
    overwrite_shape(reinterpret_cast<Shape*>(address), from_python<ShapeCopy>(shape));
  });
  m.def("read",
        [](uintptr_t address, size_t size) { return nb::bytes(pointer_to(address), size); });
  m.def("write", [](uintptr_t address, nb::bytes bytes) {
    std::memcpy(pointer_to(address), bytes.data(), bytes.size());
  });
}

}  // namespace

NB_MODULE(_native, m) {
  // The binding never releases user data, so a snapshot among it outlives the interpreter.
  nb::set_leak_warnings(false);
  simsnap::translate_errors();
  this_name = intern("this").ptr();
  callbacks_name = intern("_b2World__data");
  for (Callback& callback : callbacks) {
    callback.property_name = intern(callback.property);
    callback.key_name = intern(callback.key);
  }
  bind_setup(m);
  bind_proxies(m);
  bind_worlds(m);
  bind_contents(m);
  bind_transfer(m);
  bind_record_codec(m);
  bind_raw_memory(m);
}

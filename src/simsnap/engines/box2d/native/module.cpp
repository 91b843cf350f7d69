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
#include "references.hpp"
#include "transfer.hpp"

namespace nb = nanobind;
using namespace simsnap::box2d;
using simsnap::Unsupported;

namespace {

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
  m.def("user_data", [](nb::handle owner) {
    nb::list found;
    if (!pointer_of(owner).owns) return found;
    for (PyObject* each : user_data_in(World::of(owner).live())) found.append(nb::handle(each));
    return found;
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
  this_name = PyUnicode_InternFromString("this");
  bind_setup(m);
  bind_proxies(m);
  bind_worlds(m);
  bind_references(m);
  bind_contents(m);
  bind_transfer(m);
  bind_record_codec(m);
  bind_raw_memory(m);
}

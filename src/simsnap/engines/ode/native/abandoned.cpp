// PyODE destroys a body when the last reference to it goes, which a snapshot would prevent.
// So before PyODE collides or steps, what only snapshots still hold leaves the simulation.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <utility>

#include "holdings.hpp"
#include "imports.hpp"
#include "scene.hpp"
#include "wrappers.hpp"

namespace nb = nanobind;

namespace simsnap::ode {
namespace {

struct {
  Engine* engine;
  PyTypeObject *body, *joint, *geom, *group;
} pyode;

// A space cannot change while it collides, nor a world while it steps.
int calls_under_way = 0;
// Writing or reading a tree leaves cycles of garbage that refer to the user's objects.
bool collection_due = false;

void warn_of_order() {
  nb::object category = nb::module_::import_("simsnap.model.errors").attr("InexactWarning");
  const char* text =
      "several geoms of a sweep-and-prune space were dropped at once while a snapshot holds them, "
      "so the order of their removal is lost and the run may differ from one that was never "
      "saved; call space.remove(geom) before dropping each";
  if (PyErr_WarnEx(category.ptr(), text, 1) != 0) PyErr_WriteUnraisable(nullptr);
}

// Gives whether the geom was in a sweep-and-prune space.
bool withdraw(Geom* geom) {
  Engine& engine = *pyode.engine;
  const bool swept = geom->space && geom->space->kind() == Kind::sweep_space;
  if (geom->space) engine.dSpaceRemove(geom->space, geom);
  if (geom->body) engine.dGeomSetBody(geom, nullptr);
  return swept;
}

void withdraw_abandoned(bool cycles) {
  if (!pyode.engine || calls_under_way) return;
  if (!cycles && std::exchange(collection_due, false)) nb::module_::import_("gc").attr("collect")();
  Engine& engine = *pyode.engine;
  int swept = 0;
  for (PyObject* wrapper : only_held_by_snapshots(cycles)) {
    auto handle_if = [&](PyTypeObject* type) {
      return PyObject_TypeCheck(wrapper, type) ? handle_of(wrapper) : nullptr;
    };
    auto lock = lock_blocks();
    if (auto* geom = static_cast<Geom*>(handle_if(pyode.geom))) {
      swept += withdraw(geom);
    } else if (auto* body = static_cast<Body*>(handle_if(pyode.body))) {
      while (body->geoms) swept += withdraw(body->geoms);
      if (!engine.is_limbo(body->world)) engine.retire(body, Kind::body, tick(), never);
    } else if (auto* joint = static_cast<Joint*>(handle_if(pyode.joint))) {
      if (joint->in_group() || engine.is_limbo(joint->world)) continue;
      engine.retire(joint, engine.kind_of(joint), tick(), never);
    } else if (auto* group = static_cast<Group*>(handle_if(pyode.group))) {
      engine.dJointGroupEmpty(group);
    }
  }
  if (swept > 1) warn_of_order();
}

template <int number, class Result, class... Arguments>
struct Checkpoint {
  static inline Result (*original)(Arguments...);

  static Result call(Arguments... arguments) {
    withdraw_abandoned(false);
    struct UnderWay {
      UnderWay() { ++calls_under_way; }
      ~UnderWay() { --calls_under_way; }
    } under_way;
    return original(arguments...);
  }

  static void install(const Library& module, const char* name) {
    original = module.redirect(name, call);
  }
};

// Only in a sweep-and-prune space does it matter whether a geom came before another left.
template <int number, class... Sizes>
struct Creation {
  static inline Geom* (*original)(Space*, Sizes...);

  static Geom* call(Space* space, Sizes... sizes) {
    if (space && space->kind() == Kind::sweep_space) withdraw_abandoned(false);
    return original(space, sizes...);
  }

  static void install(const Library& module, const char* name) {
    original = module.redirect(name, call);
  }
};

// ODE would abort on these two if one of the objects has been undone by a restore.
void remove_if_present(Space* space, Geom* geom) {
  if (space->kind() == Kind::sweep_space) withdraw_abandoned(false);
  if (geom->space == space) pyode.engine->dSpaceRemove(space, geom);
}

void attach_if_same_world(Joint* joint, Body* first, Body* second) {
  auto apart = [&](Body* body) {
    return body && pyode.engine->is_limbo(body->world) != pyode.engine->is_limbo(joint->world);
  };
  if (!apart(first) && !apart(second)) pyode.engine->dJointAttach(joint, first, second);
}

// When it collects a cycle, Python may free a world, with all in it, before its bodies' wrappers.
template <int number>
struct Destruction {
  static inline void (*original)(void*);

  static void call(void* object) {
    auto lock = lock_blocks();
    const Block* block = find_block(object);
    if (!block || block->alive) original(object);
  }

  static void install(const Library& module, const char* name) {
    original = module.redirect(name, call);
  }
};

void watch_pyode(Engine& engine, nb::module_ module) {
  auto type = [&](const char* name) {
    return reinterpret_cast<PyTypeObject*>(nb::object(module.attr(name)).release().ptr());
  };
  pyode = {&engine, type("Body"), type("Joint"), type("GeomObject"), type("JointGroup")};
  const Library library = Library::at(nb::cast<std::string>(module.attr("__file__")));
  Checkpoint<0, void, void*, void*, void*>::install(library, "dSpaceCollide");
  Checkpoint<1, void, void*, void*, void*, void*>::install(library, "dSpaceCollide2");
  Checkpoint<2, int, void*, double>::install(library, "dWorldStep");
  Checkpoint<3, int, void*, double>::install(library, "dWorldQuickStep");
  Checkpoint<4, int, void*>::install(library, "dSpaceGetNumGeoms");
  Creation<0, double>::install(library, "dCreateSphere");
  Creation<1, double, double, double>::install(library, "dCreateBox");
  Creation<2, double, double>::install(library, "dCreateCapsule");
  Creation<3, double, double>::install(library, "dCreateCylinder");
  Creation<4, double>::install(library, "dCreateRay");
  Creation<5>::install(library, "dCreateGeomTransform");
  Destruction<0>::install(library, "dBodyDestroy");
  Destruction<1>::install(library, "dJointDestroy");
  library.redirect("dSpaceRemove", remove_if_present);
  library.redirect("dJointAttach", attach_if_same_world);
}

}  // namespace

void bind_abandoned(nb::module_& module) {
  // A capsule, as those of snapshots that last until the process exits are never freed.
  module.def("count_references", [](nb::handle snapshot, nb::handle part) {
    return nb::capsule(new Holding(snapshot.ptr(), part.ptr()),
                       [](void* holding) noexcept { delete static_cast<Holding*>(holding); });
  });
  module.def("watch_pyode", watch_pyode);
  module.def("only_held_by_snapshots", [] {
    // Listed first, as making a Python object may start the collector.
    std::vector<nb::object> objects;
    for (PyObject* object : only_held_by_snapshots(false)) objects.push_back(nb::borrow(object));
    return objects;
  });
  module.def("collect_soon", [] { collection_due = true; });
  module.def("withdraw_abandoned", withdraw_abandoned);
}

}  // namespace simsnap::ode

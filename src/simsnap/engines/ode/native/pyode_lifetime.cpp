// PyODE destroys a body when the last reference to it goes, which a snapshot would prevent.
// So before PyODE collides or steps, what only snapshots still hold leaves the simulation.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <chrono>
#include <thread>
#include <unordered_set>
#include <utility>

#include "holdings.hpp"
#include "hooks.hpp"
#include "scene.hpp"
#include "wrappers.hpp"

namespace nb = nanobind;

namespace simsnap::ode {
namespace {

struct {
  Engine* engine;
  PyTypeObject *body, *joint, *geom, *group;
} pyode;

// The worlds that are stepping, in any thread: a callback lets other threads run. Python's lock
// guards it. Left undestroyed, since a thread may step while the process exits.
auto& stepping = *new std::vector<const World*>;
thread_local bool is_collecting = false;
thread_local uint64_t full_collections = 0;
thread_local bool has_worked_on_tree = false;

// A world cannot change while it steps, nor a space while it or one around it collides.
bool in_use(const World* world) { return std::ranges::count(stepping, world); }

bool in_use(const Geom* geom) {
  if (geom->body && in_use(geom->body->world)) return true;
  for (; geom; geom = geom->space) {
    if (is_space(geom->kind()) && static_cast<const Space*>(geom)->locks) return true;
  }
  return false;
}

bool in_use(const Body* body) {
  for (const Geom* geom = body->geoms; geom; geom = geom->next_on_body) {
    if (in_use(geom)) return true;
  }
  return in_use(body->world);
}

bool in_use(const Group* group) {
  return group->count && in_use(first_joint(group->first)->world);
}

void warn_of_order() {
  nb::object category = nb::module_::import_("simsnap.model.errors").attr("InexactWarning");
  const char* text =
      "several geoms of a sweep-and-prune space were dropped at once while a snapshot holds them, "
      "so the order of their removal is lost and the run may differ from one that was never "
      "saved; call space.remove(geom) before dropping each";
  if (PyErr_WarnEx(category.ptr(), text, 1) != 0) PyErr_WriteUnraisable(nullptr);
}

// What is in use is left for the next time, which comes before its next use.
void withdraw_abandoned(bool cycles) {
  Engine& engine = *pyode.engine;
  std::unordered_set<const Space*> swept;
  bool lost_order = false;
  auto withdraw = [&](Geom* geom) {
    if (Space* space = geom->space) {
      if (space->kind() == Kind::sweep_space) lost_order |= !swept.insert(space).second;
      engine.dSpaceRemove(space, geom);
    }
    if (geom->body) engine.dGeomSetBody(geom, nullptr);
  };
  for (PyObject* wrapper : only_held_by_snapshots(cycles)) {
    auto handle_if = [&](PyTypeObject* type) {
      return PyObject_TypeCheck(wrapper, type) ? handle_of(wrapper) : nullptr;
    };
    auto lock = lock_blocks();
    if (auto* geom = static_cast<Geom*>(handle_if(pyode.geom))) {
      if (!in_use(geom)) withdraw(geom);
    } else if (auto* body = static_cast<Body*>(handle_if(pyode.body))) {
      if (in_use(body)) continue;
      while (body->geoms) withdraw(body->geoms);
      if (!engine.is_limbo(body->world)) engine.retire(body, Kind::body, tick(), never);
    } else if (auto* joint = static_cast<Joint*>(handle_if(pyode.joint))) {
      if (joint->in_group() || engine.is_limbo(joint->world) || in_use(joint->world)) continue;
      engine.retire(joint, engine.kind_of(joint), tick(), never);
    } else if (auto* group = static_cast<Group*>(handle_if(pyode.group))) {
      if (!in_use(group)) engine.dJointGroupEmpty(group);
    }
  }
  if (lost_order) warn_of_order();
}

// Native, so that a collection gives other threads no turn that it would not give them anyway.
void on_collection(const std::string& phase, nb::dict details) {
  is_collecting = phase == "start";
  if (is_collecting || nb::cast<int>(details["generation"]) != 2) return;
  ++full_collections;
  withdraw_abandoned(true);
}

// gc.collect does nothing while another thread collects. That thread may be waiting for this one.
void collect() {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  for (const uint64_t before = full_collections; std::chrono::steady_clock::now() < deadline;) {
    nb::module_::import_("gc").attr("collect")();
    if (full_collections != before) return;
    nb::gil_scoped_release others_turn;
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
}

// Writing or reading a tree leaves cycles of garbage that refer to the user's objects. That work is
// over when its thread, or any thread with its simulation, goes back to PyODE.
void collect_soon(const State& state) {
  has_worked_on_tree = true;
  auto lock = lock_blocks();
  const auto due = std::make_shared<bool>(true);
  for (const auto& object : state.objects) {
    if (object.kind == Kind::world || is_space(object.kind)) {
      object.block->own_assets().collection_due = due;
    }
  }
}

bool take_collection_due(const void* object) {
  auto lock = lock_blocks();
  const Block* block = find_block(object);
  const auto due = block && block->assets ? std::move(block->assets->collection_due) : nullptr;
  return due && std::exchange(*due, false);
}

template <class... Objects>
void collect_if_due(const Objects*... objects) {
  if (is_collecting) return;
  if ((take_collection_due(objects) | ... | std::exchange(has_worked_on_tree, false))) collect();
}

template <class... Objects>
void before_using(const Objects*... objects) {
  if ((in_use(objects) || ...)) return;
  collect_if_due(objects...);
  withdraw_abandoned(false);
}

int step(int (*original)(World*, double), World* world, double size) {
  before_using(world);
  stepping.push_back(world);
  const int done = original(world, size);
  stepping.erase(std::ranges::find(stepping, world));
  return done;
}

template <class Result, class... Arguments>
Result use_space(Result (*original)(Space*, Arguments...), Space* space, Arguments... arguments) {
  before_using(space);
  return original(space, arguments...);
}

void collide_pair(void (*original)(Geom*, Geom*, void*, void*), Geom* first, Geom* second,
                  void* data, void* callback) {
  before_using(first, second);
  original(first, second, data, callback);
}

// Only in a sweep-and-prune space does it matter whether a geom came before another left.
template <class... Sizes>
Geom* create(Geom* (*original)(Space*, Sizes...), Space* space, Sizes... sizes) {
  if (space && space->kind() == Kind::sweep_space) before_using(space);
  return original(space, sizes...);
}

// ODE would abort on these two if one of the objects has been undone by a restore.
void remove_if_present(Space* space, Geom* geom) {
  if (space->kind() == Kind::sweep_space) before_using(space);
  if (geom->space == space) pyode.engine->dSpaceRemove(space, geom);
}

void attach_if_same_world(Joint* joint, Body* first, Body* second) {
  auto apart = [&](Body* body) {
    return body && pyode.engine->is_limbo(body->world) != pyode.engine->is_limbo(joint->world);
  };
  if (!apart(first) && !apart(second)) pyode.engine->dJointAttach(joint, first, second);
}

// When it collects a cycle, Python may free a world, with all in it, before its bodies' wrappers.
template <class... Arguments>
void if_alive(void (*original)(void*, Arguments...), void* object, Arguments... arguments) {
  auto lock = lock_blocks();
  const Block* block = find_block(object);
  if (!block || block->alive) original(object, arguments...);
}

// To break a cycle, Python would set a group's list of joints to None, and PyODE's destructor then
// fails. An empty list breaks the cycle as well.
int clear_group(PyObject* group) {
  auto* type = reinterpret_cast<PyObject*>(pyode.group);
  PyObject* result = PyObject_CallMethod(type, "empty", "(O)", group);
  Py_XDECREF(result);
  return result ? 0 : -1;
}

void watch_pyode(Engine& engine, nb::module_ module) {
  auto type = [&](const char* name) {
    return reinterpret_cast<PyTypeObject*>(nb::object(module.attr(name)).release().ptr());
  };
  pyode = {&engine, type("Body"), type("Joint"), type("GeomObject"), type("JointGroup")};
  const Library library = Library::at(nb::cast<std::string>(module.attr("__file__")));
  wrap<use_space<void, void*, void*>>(library, "dSpaceCollide");
  wrap<use_space<int>>(library, "dSpaceGetNumGeoms");
  wrap<collide_pair>(library, "dSpaceCollide2");
  wrap<step>(library, "dWorldStep");
  wrap<step, 1>(library, "dWorldQuickStep");
  wrap<create<double>>(library, "dCreateSphere");
  wrap<create<double>, 1>(library, "dCreateRay");
  wrap<create<double, double, double>>(library, "dCreateBox");
  wrap<create<double, double>>(library, "dCreateCapsule");
  wrap<create<double, double>, 1>(library, "dCreateCylinder");
  wrap<create<>>(library, "dCreateGeomTransform");
  wrap<if_alive<>>(library, "dBodyDestroy");
  wrap<if_alive<>, 1>(library, "dJointDestroy");
  wrap<if_alive<void*>>(library, "dJointSetFeedback");
  library.redirect("dSpaceRemove", remove_if_present);
  library.redirect("dJointAttach", attach_if_same_world);
  pyode.group->tp_clear = clear_group;
  nb::module_::import_("gc").attr("callbacks").attr("append")(nb::cpp_function(on_collection));
}

}  // namespace

void bind_lifetime(nb::module_& module) {
  // A capsule, as those of snapshots that last until the process exits are never freed.
  module.def("count_references", [](nb::handle snapshot, nb::handle part) {
    return nb::capsule(new Holding(snapshot.ptr(), part.ptr()),
                       [](void* holding) noexcept { delete static_cast<Holding*>(holding); });
  });
  module.def("watch_pyode", watch_pyode);
  // Their ids, since holding them would keep another thread's dropped objects in its simulation.
  module.def("only_held_by_snapshots", [] {
    const std::vector<PyObject*> objects = only_held_by_snapshots(false);
    std::vector<uintptr_t> ids;
    for (PyObject* object : objects) ids.push_back(uintptr_t(object));
    return ids;
  });
  module.def("collect_soon", collect_soon);
  module.def("collect_if_due", [](nb::handle world) { collect_if_due(handle_of(world.ptr())); });
  module.def("withdraw_abandoned",
             [](nb::handle world) { before_using(static_cast<World*>(handle_of(world.ptr()))); });
}

}  // namespace simsnap::ode

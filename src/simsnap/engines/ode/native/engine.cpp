#include "engine.hpp"

namespace simsnap::ode {
namespace {

constexpr size_t retired_kept = 4096;

constexpr const char* foreign_handlers =
    "ODE has allocation handlers of another program's (dSetAllocHandler, dSetFreeHandler), and "
    "simsnap needs its own there to bring destroyed objects back; do not set them";

int& count_in(World* world, Kind kind) {
  return kind == Kind::body ? world->body_count : world->joint_count;
}

}  // namespace

Engine::Engine(const Library& library, std::vector<size_t> sizes)
    : seed(library), sizes_(std::move(sizes)) {
  void (*dSetAllocHandler)(decltype(on_allocate)*);
  void (*dSetFreeHandler)(decltype(on_free)*);
#define BIND(name) bind_symbol(library, #name, name)
  BIND(dAlloc), BIND(dFree);
  BIND(dGetAllocHandler), BIND(dGetFreeHandler), BIND(dSetAllocHandler), BIND(dSetFreeHandler);
  BIND(dJointAttach), BIND(dJointGroupEmpty), BIND(dJointGetType);
  BIND(dGeomSetBody), BIND(dSpaceRemove), BIND(dWorldCreate);
  BIND(dBodyDestroy), BIND(dJointDestroy), BIND(dGeomDestroy);
  BIND(dGeomTriMeshDataDestroy), BIND(dGeomHeightfieldDataDestroy);
#undef BIND
  if (dGetAllocHandler() || dGetFreeHandler()) throw Unsupported(foreign_handlers);
  auto lock = lock_blocks();
  forget_deaths();
  dSetAllocHandler(on_allocate);
  dSetFreeHandler(on_free);
  library.redirect("_Znwm", on_new);
  library.redirect("_ZdlPvm", on_delete);
  seed.watch_steps(library);
}

void Engine::require_watching() const {
  if (dGetAllocHandler() != reinterpret_cast<void*>(on_allocate) ||
      dGetFreeHandler() != reinterpret_cast<void*>(on_free)) {
    throw Unsupported(foreign_handlers);
  }
}

Kind Engine::kind_of(const Joint* joint) const {
  const Kind kind = Kind(int(Kind::first_joint) + dJointGetType(joint) - 1);
  if (!is_joint(kind)) throw Unsupported("the world has a joint of a type that ODE 0.16 does not have");
  return kind;
}

void leave_world(Listed* object, Kind kind) {
  if (object->next) object->next->link_to_me = object->link_to_me;
  *object->link_to_me = object->next;
  --count_in(object->world, kind);
}

void Engine::move_to_limbo(Listed* object, Kind kind) {
  if (!limbo_) limbo_ = dWorldCreate();
  leave_world(object, kind);
  Listed*& first = kind == Kind::body ? limbo_->bodies : limbo_->joints;
  object->world = limbo_;
  object->next = first;
  object->link_to_me = &first;
  if (first) first->link_to_me = &object->next;
  first = object;
  ++count_in(limbo_, kind);
}

void Engine::retire(void* object, Kind kind, uint64_t mark, uint64_t disposable_after) {
  auto retire_geom = [&](Geom* geom) {
    if (!has_mark(geom, mark)) retire(geom, geom->kind(), mark, disposable_after);
  };
  if (is_joint(kind)) {
    auto* joint = static_cast<Joint*>(object);
    dJointAttach(joint, nullptr, nullptr);
    move_to_limbo(joint, kind);
    if (joint->in_group()) return;
  } else if (kind == Kind::body) {
    auto* body = static_cast<Body*>(object);
    while (body->joints) dJointAttach(body->joints->joint, nullptr, nullptr);
    for (Geom* geom = body->geoms; geom; geom = geom->next_on_body) retire_geom(geom);
    move_to_limbo(body, kind);
  } else if (kind != Kind::trimesh_data && kind != Kind::heightfield_data) {
    auto* geom = static_cast<Geom*>(object);
    if (geom->space) dSpaceRemove(geom->space, geom);
    if (geom->body && has_mark(geom->body, mark)) dGeomSetBody(geom, nullptr);
    while (is_space(kind) && static_cast<Space*>(geom)->first) {
      Geom* child = static_cast<Space*>(geom)->first;
      dSpaceRemove(static_cast<Space*>(geom), child);
      retire_geom(child);
    }
    if (kind == Kind::transform && static_cast<Transform*>(geom)->inner) {
      retire_geom(static_cast<Transform*>(geom)->inner);
    }
  }
  Block& block = block_of(object);
  block.retired = tick();
  if (block.birth > disposable_after) retired_.push_back({{&block, kind}, block.retired});
}

void Engine::dispose() {
  while (retired_.size() > retired_kept) {
    const Retired oldest = retired_.front();
    retired_.pop_front();
    if (oldest.alive() && oldest.block->retired == oldest.when) {
      destroy(oldest.block->address, oldest.kind);
    }
  }
}

void Engine::destroy(void* object, Kind kind) {
  if (kind == Kind::body) return dBodyDestroy(object);
  if (is_joint(kind)) return dJointDestroy(object);
  if (kind == Kind::trimesh_data) return dGeomTriMeshDataDestroy(object);
  if (kind == Kind::heightfield_data) return dGeomHeightfieldDataDestroy(object);
  auto* geom = static_cast<Geom*>(object);
  const bool in_use_again = geom->space || (geom->body && !is_limbo(geom->body->world)) ||
                            (is_space(kind) && static_cast<Space*>(geom)->first);
  if (in_use_again) return;
  if (kind == Kind::transform) static_cast<Transform*>(geom)->cleanup = 0;
  dGeomDestroy(geom);
}

}  // namespace simsnap::ode

// Notes which kinds of geoms and joints each PyODE world's bodies have had; see pyode/scene_match.py.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include "engine.hpp"
#include "hooks.hpp"
#include "wrappers.hpp"

namespace nb = nanobind;

namespace simsnap::ode {
namespace {

using Masks = std::optional<std::pair<uint64_t, std::optional<uint64_t>>>;

const Engine* engine;

std::optional<KindsUsed>& used_by(const void* world) {
  return block_of(world).own_assets().kinds_used;
}

void note(const Body* body, Kind kind) {
  if (!body || kind == Kind::contact) return;
  auto lock = lock_blocks();
  if (auto& used = used_by(body->world)) used->ever |= uint64_t(1) << int(kind);
}

World* create_world(World* (*original)()) {
  World* world = original();
  auto lock = lock_blocks();
  used_by(world).emplace();
  return world;
}

void set_body(void (*original)(Geom*, Body*), Geom* geom, Body* body) {
  note(body, geom->kind());
  original(geom, body);
}

void attach(void (*original)(Joint*, Body*, Body*), Joint* joint, Body* first, Body* second) {
  note(first ? first : second, engine->kind_of(joint));
  original(joint, first, second);
}

int step(int (*original)(World*, double), World* world, double size) {
  auto lock = lock_blocks();
  if (auto& used = used_by(world); used && !used->at_first_step) used->at_first_step = used->ever;
  lock.unlock();
  return original(world, size);
}

void watch_kinds(const Engine& its_engine, const std::string& path) {
  engine = &its_engine;
  const Library module = Library::at(path);
  wrap<create_world>(module, "dWorldCreate");
  wrap<set_body>(module, "dGeomSetBody");
  wrap<attach>(module, "dJointAttach");
  wrap<step>(module, "dWorldStep");
  wrap<step, 1>(module, "dWorldQuickStep");
}

}  // namespace

void bind_kinds_used(nb::module_& module) {
  module.def("watch_kinds", watch_kinds);
  module.def("kinds_used", [](nb::handle world) -> Masks {
    auto lock = lock_blocks();
    const auto& used = used_by(handle_of(world.ptr()));
    return used ? Masks({used->ever, used->at_first_step}) : std::nullopt;
  });
  module.def(
      "set_kinds_used",
      [](nb::handle world, Masks masks) {
        auto lock = lock_blocks();
        auto& used = used_by(handle_of(world.ptr()));
        used = masks ? std::optional(KindsUsed{masks->first, masks->second}) : std::nullopt;
      },
      nb::arg(), nb::arg().none());
}

}  // namespace simsnap::ode

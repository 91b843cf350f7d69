// Notes which kinds of geoms and joints each PyODE world's bodies have had; see pyode_kinds.py.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include "engine.hpp"
#include "wrappers.hpp"

namespace nb = nanobind;

namespace simsnap::ode {
namespace {

using Masks = std::optional<std::pair<uint64_t, std::optional<uint64_t>>>;

const Engine* engine;
World* (*create_world)();
void (*set_body)(Geom*, Body*);
void (*attach)(Joint*, Body*, Body*);

std::optional<KindsUsed>& used_by(const void* world) {
  return block_of(world).own_assets().kinds_used;
}

void note(const Body* body, Kind kind) {
  if (!body || kind == Kind::contact) return;
  auto lock = lock_blocks();
  if (auto& used = used_by(body->world)) used->ever |= uint64_t(1) << int(kind);
}

World* noting_create_world() {
  World* world = create_world();
  auto lock = lock_blocks();
  used_by(world).emplace();
  return world;
}

void noting_set_body(Geom* geom, Body* body) {
  note(body, geom->kind());
  set_body(geom, body);
}

void noting_attach(Joint* joint, Body* first, Body* second) {
  note(first ? first : second, engine->kind_of(joint));
  attach(joint, first, second);
}

template <int number>
struct NotingStep {
  static inline int (*original)(World*, double);

  static int call(World* world, double size) {
    auto lock = lock_blocks();
    if (auto& used = used_by(world); used && !used->at_first_step) used->at_first_step = used->ever;
    lock.unlock();
    return original(world, size);
  }
};

void watch_kinds(const Engine& its_engine, const std::string& path) {
  engine = &its_engine;
  const Library module = Library::at(path);
  create_world = module.redirect("dWorldCreate", noting_create_world);
  set_body = module.redirect("dGeomSetBody", noting_set_body);
  attach = module.redirect("dJointAttach", noting_attach);
  NotingStep<0>::original = module.redirect("dWorldStep", NotingStep<0>::call);
  NotingStep<1>::original = module.redirect("dWorldQuickStep", NotingStep<1>::call);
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

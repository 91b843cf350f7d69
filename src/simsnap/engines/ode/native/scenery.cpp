#include "scenery.hpp"

#include <string_view>

#include "hooks.hpp"

namespace simsnap::ode {
namespace {

constexpr int enabled_flag = 16;
bool any_have_met = false;

const Geom* outermost(const Geom* geom) {
  while (geom->space) geom = geom->space;
  return geom;
}

// Of which geoms there are and where, in any order. A ray is aimed anew for each use.
uint64_t digest(const Geom* geom) {
  if (geom->body || geom->kind() == Kind::ray) return 0;
  if (is_space(geom->kind())) {
    uint64_t sum = 0;
    for (Geom* child = static_cast<const Space*>(geom)->first; child; child = child->next) {
      sum += digest(child);
    }
    return sum;
  }
  uint64_t found = uintptr_t(geom) + bool(geom->flags & enabled_flag);
  // The position and the rows of the rotation are padded to four numbers.
  for (size_t row = 0; geom->owns_pose() && row < pose_size; row += 32) {
    found = found * 31 + std::hash<std::string_view>()({static_cast<char*>(geom->pose) + row, 24});
  }
  return found;
}

void note(const Geom* space, const Geom* other) {
  auto& met = block_of(space).own_assets().met;
  auto is_other = [&](const Meeting& each) { return each.space() == other && each.alive(); };
  if (std::ranges::any_of(met, is_other)) return;
  std::erase_if(met, [](const Meeting& each) { return !each.alive(); });
  met.push_back({Watched(&block_of(other)), digest(other)});
  any_have_met = true;
}

// dSpaceCollide2 calls the method `collide2` of one of its two spaces, for each geom of the other.
template <size_t library_number, int space_class>
struct CollisionHook {
  static inline void (*original)(Space*, void*, Geom*, void*);

  static void call(Space* space, void* data, Geom* geom, void* callback) {
    const Geom *first = outermost(space), *second = outermost(geom);
    if (first != second && is_space(second->kind())) {
      auto lock = lock_blocks();
      note(first, second);
      note(second, first);
    }
    original(space, data, geom, callback);
  }

  static void install(const Library& library, const std::string& name) {
    const auto method =
        "_ZN" + std::to_string(name.size()) + name + "8collide2EPvP6dxGeomPFvS0_S2_S2_E";
    redirect_own(library, method.c_str(), original, call);
  }
};

template <size_t n>
struct CollisionHooks {
  static void install(const Library& library) {
    CollisionHook<n, 0>::install(library, "dxSimpleSpace");
    CollisionHook<n, 1>::install(library, "dxHashSpace");
    CollisionHook<n, 2>::install(library, "dxSAPSpace");
    CollisionHook<n, 3>::install(library, "dxQuadTreeSpace");
  }
};

// Each as it was first met. One with bodies is another world's, and one made since is no loss.
std::vector<Meeting> met_outside(const State& state) {
  std::vector<Meeting> found;
  if (!any_have_met) return found;
  for (const auto& object : state.objects) {
    if (!is_space(object.kind) || !object.block->assets) continue;
    for (const Meeting& each : object.block->assets->met) {
      if (!each.alive() || each.birth > state.taken) continue;
      const auto inside = std::ranges::find(state.objects, each.block, &State::Object::block);
      if (inside == state.objects.end() && !world_around(each.space())) found.push_back(each);
    }
  }
  return found;
}

const Meeting& as_saved(const State& state, const Meeting& first) {
  const auto found = std::ranges::find(state.scenery, first.block, &Meeting::block);
  return found == state.scenery.end() ? first : *found;
}

}  // namespace

void watch_meetings(const Library& library) { install_hooks<CollisionHooks>(library); }

void note_scenery(State& state) {
  state.scenery = met_outside(state);
  for (Meeting& each : state.scenery) {
    const uint64_t first = std::exchange(each.digest, digest(each.space()));
    state.scenery_had_changed |= first != each.digest;
  }
}

bool scenery_has_changed(const State& state) {
  return std::ranges::any_of(met_outside(state), [&](const Meeting& each) {
    return as_saved(state, each).digest != digest(each.space());
  });
}

}  // namespace simsnap::ode

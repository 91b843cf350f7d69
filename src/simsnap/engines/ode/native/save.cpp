#include <algorithm>
#include <cstring>
#include <utility>

#include "buffers.hpp"
#include "scenery.hpp"

namespace simsnap::ode {
namespace {

World* world_below(const Geom* geom) {
  if (geom->body) return geom->body->world;
  if (!is_space(geom->kind())) return nullptr;
  for (Geom* child = static_cast<const Space*>(geom)->first; child; child = child->next) {
    if (World* world = world_below(child)) return world;
  }
  return nullptr;
}

// Lists objects in an order that does not change as they move: oldest first, bodies before geoms.
class Survey {
 public:
  Survey(const Engine& engine, State& state) : engine_(engine), objects_(state.objects) {}

  uint64_t mark() const { return mark_; }

  void follow(void* object, Kind kind) {
    add(object, kind);
    for (; done_ < objects_.size(); ++done_) expand(objects_[done_].address, objects_[done_].kind);
  }

  void follow_stray(const Member& stray) {
    if (!stray.alive() || stray.block->mark == mark_ || stray.block->retired) return;
    // A geom that has gone over to another simulation is that one's.
    if (is_geom(stray.kind) && world_around(static_cast<Geom*>(stray.block->address))) return;
    follow(stray.block->address, stray.kind);
  }

  // A joint does not lead to its group.
  void follow_groups() {
    for (size_t i = 0; ungathered_ != 0 && i < engine_.groups.size(); ++i) {
      if (!engine_.groups[i].alive()) continue;
      auto* group = static_cast<Group*>(engine_.groups[i].block->address);
      bool ours = false;
      each_joint(group, [&](Joint* joint, Kind) { ours |= has_mark(joint->world, mark_); });
      if (ours) follow(group, Kind::group);
    }
    if (ungathered_ != 0) {
      throw Unsupported(
          "the world has joints in a joint group that was not named; "
          "add the group to Handles(contact_groups=[...])");
    }
  }

 private:
  void add(void* object, Kind kind, size_t size = 0) {
    Block& block = block_of(object);
    if (block.mark == mark_) return;
    if (!block.alive) {
      throw Unsupported("a geom still refers to mesh data or to a geom that was destroyed");
    }
    block.mark = mark_;
    objects_.push_back(
        {object, &block, 0, size ? size : engine_.size_of(kind), 0, 0, block.identity, kind});
    ++block.pins;
    block.retired = 0;
  }

  void add(Geom* geom) {
    if (!is_geom(geom->kind())) {
      throw Unsupported("a geom of a user-defined class (dCreateGeomClass) cannot be captured");
    }
    add(geom, geom->kind());
  }

  void add_world(World* world) {
    if (!world || engine_.is_limbo(world)) {
      throw Unsupported(
          "a geom or joint group still refers to a body or joint that a restore undid, "
          "or whose world was destroyed; detach the geom, or empty the group");
    }
    add(world, Kind::world);
  }

  template <class Visit>
  void each_joint(Group* group, Visit visit) const {
    for (Arena* arena = group->first; arena; arena = arena->next) {
      const auto start = reinterpret_cast<uintptr_t>(arena);
      for (uintptr_t at = uintptr_t(first_joint(arena)); at < start + arena->used;) {
        auto* joint = reinterpret_cast<Joint*>(at);
        const Kind kind = engine_.kind_of(joint);
        visit(joint, kind);
        at = aligned(at + engine_.size_of(kind));
      }
    }
  }

  template <class Add>
  void add_reversed(Add add_all) {
    const size_t start = objects_.size();
    add_all();
    std::reverse(objects_.begin() + start, objects_.end());
  }

  void expand(void* object, Kind kind) {
    if (kind == Kind::world) {
      expand_world(static_cast<World*>(object));
    } else if (kind == Kind::body) {
      add_reversed([&] {
        for (Geom* geom = static_cast<Body*>(object)->geoms; geom; geom = geom->next_on_body) {
          add(geom);
        }
      });
    } else if (kind == Kind::group) {
      expand_group(static_cast<Group*>(object));
    } else if (is_geom(kind)) {
      expand_geom(static_cast<Geom*>(object), kind);
    }
  }

  void expand_world(World* world) {
    add_reversed([&] {
      for (Listed* each = world->joints; each; each = each->next) {
        auto* joint = static_cast<Joint*>(each);
        if (joint->in_group()) {
          ++ungathered_;
        } else {
          add(joint, engine_.kind_of(joint));
        }
      }
      for (Listed* body = world->bodies; body; body = body->next) add(body, Kind::body);
    });
  }

  void expand_group(Group* group) {
    for (Arena* arena = group->first; arena; arena = arena->next) {
      add(arena, Kind::arena, sizeof(Arena));
    }
    each_joint(group, [&](Joint* joint, Kind kind) {
      add_world(joint->world);
      objects_.push_back({joint, nullptr, 0, engine_.size_of(kind), 0, 0, -1, kind});
      --ungathered_;
    });
  }

  void expand_geom(Geom* geom, Kind kind) {
    if (geom->body && geom->body->world != last_world_) add_world(last_world_ = geom->body->world);
    if (geom->space && geom->space != last_space_) add(last_space_ = geom->space);
    if (is_space(kind)) {
      auto* space = static_cast<Space*>(geom);
      if (space->locks) throw Unsupported("cannot save from inside a collision callback");
      add_reversed([&] {
        for (Geom* child = space->first; child; child = child->next) {
          if (!child->body || child->body->world != last_world_) add(child);
        }
      });
    }
    if (kind == Kind::quadtree_space) {
      auto* space = static_cast<QuadtreeSpace*>(geom);
      add(space->cells, Kind::cells, ((size_t(1) << 2 * space->levels()) - 1) / 3 * cell_size);
    } else if (kind == Kind::transform) {
      if (Geom* inner = static_cast<Transform*>(geom)->inner) add_inner(inner);
    } else if (kind == Kind::trimesh) {
      if (auto* data = static_cast<Trimesh*>(geom)->data) add(data, Kind::trimesh_data);
    } else if (kind == Kind::heightfield) {
      if (auto* data = static_cast<Heightfield*>(geom)->data) add(data, Kind::heightfield_data);
    }
  }

  // A transform is not told when the geom inside it is destroyed.
  void add_inner(Geom* inner) { block_of(inner).alive ? add(inner) : add(inner, Kind::first_geom); }

  const Engine& engine_;
  Vector<State::Object>& objects_;
  const uint64_t mark_ = tick();
  size_t done_ = 0;
  ptrdiff_t ungathered_ = 0;
  World* last_world_ = nullptr;
  Space* last_space_ = nullptr;
};

std::shared_ptr<const Bytes> share(Block& block, size_t index, const void* address, size_t size) {
  auto& saved = block.own_assets().saved;
  if (saved.size() <= index) saved.resize(index + 1);
  auto bytes = saved[index].lock();
  if (!bytes || bytes->size() != size || std::memcmp(bytes->data(), address, size) != 0) {
    auto* start = static_cast<const std::byte*>(address);
    saved[index] = bytes = std::make_shared<const Bytes>(start, start + size);
  }
  return bytes;
}

void copy_feedback(State& state, const State::Object& joint) {
  if (void* address = static_cast<Joint*>(joint.address)->feedback) {
    auto& copy = state.feedback.emplace_back(State::Feedback{joint.block, address, {}});
    std::memcpy(copy.forces.data(), address, feedback_size);
  }
}

void copy_out(const Engine& engine, State& state, bool wrapped) {
  Vector<const void*> sources;
  sources.reserve(2 * state.objects.size());
  state.buffers.reserve(2 * state.objects.size());
  for (auto& object : state.objects) {
    prefetch_after(state.objects, object);
    object.offset = std::exchange(state.size, state.size + object.size);
    object.first_buffer = state.buffers.size();
    if (is_joint(object.kind) && object.block && !wrapped) copy_feedback(state, object);
    each_buffer(engine, object.address, object.kind, [&](void* address, Heap, auto measure) {
      State::Buffer buffer{state.size, measure(), nullptr};
      if (buffer.size && has_assets(object.kind)) {
        buffer.shared = share(*object.block, object.buffer_count, address, buffer.size);
      } else {
        state.size += (buffer.size + 7) & ~size_t(7);
      }
      state.buffers.push_back(std::move(buffer));
      sources.push_back(address);
      ++object.buffer_count;
      return 0;
    });
  }
  state.bytes = recycled<std::byte>(state.size);
  for (const auto& object : state.objects) {
    prefetch_after(state.objects, object);
    std::memcpy(&state.bytes[object.offset], object.address, object.size);
    for (size_t i = object.first_buffer; i < object.first_buffer + object.buffer_count; ++i) {
      const auto& buffer = state.buffers[i];
      if (buffer.size && !buffer.shared) {
        std::memcpy(&state.bytes[buffer.offset], sources[i], buffer.size);
      }
    }
  }
}

}  // namespace

World* world_around(const Geom* geom) {
  while (geom->space) geom = geom->space;
  return world_below(geom);
}

State::~State() {
  auto lock = lock_blocks();
  for (const auto& object : objects) {
    if (object.block) unpin(*object.block);
  }
}

std::unique_ptr<State> Scene::save() {
  auto lock = lock_blocks();
  engine_.require_watching();
  auto state = std::make_unique<State>();
  state->objects.reserve(last_seen_.size());
  for (auto [address, block] : last_seen_) {
    __builtin_prefetch(address);
    __builtin_prefetch(static_cast<const char*>(address) + 64);
    __builtin_prefetch(block);
    prefetch_lookup(address);
  }
  Survey survey(engine_, *state);
  for (const Member& root : roots) {
    if (root.alive()) survey.follow(root.block->address, root.kind);
    state->roots.push_back(root.alive() ? root : Member());
  }
  for (const Member& stray : strays) survey.follow_stray(stray);
  survey.follow_groups();
  copy_out(engine_, *state, wrapped_);
  if (!state->objects.empty() && state->objects[0].kind == Kind::world) {
    state->seed = engine_.seed.of(static_cast<World*>(state->objects[0].address));
  }
  state->has_strangers = any_unmarked_since(last_taken_, survey.mark());
  last_taken_ = state->taken = tick();
  note_scenery(*state);
  remember(*state);
  return state;
}

void Scene::remember(const State& state) {
  if (wrapped_) return;
  last_seen_.clear();
  strays.clear();
  for (const auto& object : state.objects) {
    last_seen_.emplace_back(object.address, object.block);
    if (can_stray(object.kind)) strays.emplace_back(object.block, object.kind);
  }
}

}  // namespace simsnap::ode

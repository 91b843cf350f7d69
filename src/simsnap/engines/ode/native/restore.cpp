#include <algorithm>
#include <cstring>
#include <utility>

#include "buffers.hpp"
#include "scenery.hpp"

namespace simsnap::ode {
namespace {

// If this holds for every object, nothing has come, gone or moved over, as after most steps.
bool has_same_links(const State& state, const State::Object& object) {
  if (!object.block || !object.block->alive) return false;
  auto same = [&]<class Owner, class Link>(Link Owner::* link) {
    const Link& now = static_cast<const Owner*>(object.address)->*link;
    const auto offset = reinterpret_cast<const char*>(&now) - static_cast<char*>(object.address);
    return std::memcmp(&now, &state.bytes[object.offset + offset], sizeof now) == 0;
  };
  if (object.kind == Kind::world) return same(&World::bodies) && same(&World::joints);
  if (object.kind == Kind::body)
    return same(&Body::world) && same(&Body::next) && same(&Body::geoms);
  if (is_joint(object.kind)) return same(&Joint::world) && same(&Joint::next);
  if (!is_geom(object.kind)) return true;
  return same(&Geom::body) && same(&Geom::next_on_body) && same(&Geom::space) &&
         (!is_space(object.kind) || same(&Space::count));
}

// Cuts every link between the saved objects and any others, while ODE's lists are still whole.
// After that the saved bytes can be written over the objects.
class Isolation {
 public:
  Isolation(Engine& engine, const State& state, uint64_t disposable_after)
      : engine_(engine), disposable_after_(disposable_after) {
    for (const auto& object : state.objects) {
      if (object.block) object.block->mark = mark_;
    }
    for (const auto& object : state.objects) {
      if (object.kind == Kind::group && object.block->alive) {
        empty(static_cast<Group*>(object.address));
      }
    }
    auto as_saved = [&](const State::Object& object) {
      prefetch_after(state.objects, object);
      return has_same_links(state, object);
    };
    if (std::ranges::all_of(state.objects, as_saved)) return;
    for (const auto& object : state.objects) {
      if (object.block && object.block->alive) isolate(object.address, object.kind);
    }
  }

 private:
  bool saved(const void* object) const { return has_mark(object, mark_); }

  // Neighbours mostly have one world and one space.
  bool saved_owner(const void* owner, const void*& last) const {
    if (owner != last && !saved(owner)) return false;
    last = owner;
    return true;
  }

  void retire(void* object, Kind kind) { engine_.retire(object, kind, mark_, disposable_after_); }

  void empty(Group* group) {
    engine_.dJointGroupEmpty(group);
    for (Arena *arena = group->first, *next; arena; arena = next) {
      next = arena->next;
      if (!saved(arena)) engine_.dFree(arena, arena_size);
    }
  }

  void isolate(void* object, Kind kind) {
    if (kind == Kind::world) {
      isolate_world(static_cast<World*>(object));
    } else if (kind == Kind::body) {
      isolate_body(static_cast<Body*>(object));
    } else if (is_joint(kind)) {
      auto* joint = static_cast<Joint*>(object);
      if (saved_owner(joint->world, last_world_)) return;
      engine_.dJointAttach(joint, nullptr, nullptr);
      leave_world(joint, kind);
    } else if (is_geom(kind)) {
      isolate_geom(static_cast<Geom*>(object), kind);
    }
  }

  void isolate_world(World* world) {
    for (Listed *joint = world->joints, *next; joint; joint = next) {
      next = joint->next;
      if (!saved(joint)) retire(joint, engine_.kind_of(static_cast<Joint*>(joint)));
    }
    for (Listed *body = world->bodies, *next; body; body = next) {
      next = body->next;
      if (!saved(body)) retire(body, Kind::body);
    }
  }

  void isolate_body(Body* body) {
    if (!saved_owner(body->world, last_world_)) {
      while (body->joints) engine_.dJointAttach(body->joints->joint, nullptr, nullptr);
      leave_world(body, Kind::body);
    }
    for (Geom *geom = body->geoms, *next; geom; geom = next) {
      next = geom->next_on_body;
      if (!saved(geom)) retire(geom, geom->kind());
    }
  }

  void isolate_geom(Geom* geom, Kind kind) {
    if (geom->space && !saved_owner(geom->space, last_space_)) {
      engine_.dSpaceRemove(geom->space, geom);
    }
    if (geom->body && !saved(geom->body)) engine_.dGeomSetBody(geom, nullptr);
    if (is_space(kind)) {
      for (Geom *child = static_cast<Space*>(geom)->first, *next; child; child = next) {
        next = child->next;
        if (!saved(child)) retire(child, child->kind());
      }
    }
  }

  Engine& engine_;
  const uint64_t disposable_after_;
  const uint64_t mark_ = tick();
  const void* last_world_ = nullptr;
  const void* last_space_ = nullptr;
};

class Overwriter {
 public:
  Overwriter(Engine& engine, const State& state, bool wrapped)
      : engine_(engine), state_(state), wrapped_(wrapped) {}

  void run() {
    for (const auto& object : state_.objects) {
      prefetch_after(state_.objects, object);
      live_.clear();
      if (object.block && object.block->alive) {
        each_buffer(engine_, object.address, object.kind, [&](void* at, Heap heap, auto measure) {
          live_.push_back({at, measure(), heap});
          return 0;
        });
      }
      write_object(object);
      write_buffers(object, live_);
      for (const Live& unused : live_) release(unused);
    }
  }

 private:
  struct Live {
    void* address;
    size_t size;
    Heap heap;
  };

  void write_object(const State::Object& object) {
    const bool alive = object.block && object.block->alive;
    auto write = [&] { std::memcpy(object.address, &state_.bytes[object.offset], object.size); };
    // Scratch memory and threads are not state, and the saved pointers to them may dangle.
    auto keeping = [&]<class Value>(Value& field, auto then) {
      Value kept{};
      if (alive) std::memcpy(&kept, &field, sizeof kept);
      then();
      std::memcpy(&field, &kept, sizeof kept);
    };
    if (object.kind == Kind::world) {
      auto* end = static_cast<std::byte*>(object.address) + object.size;
      auto& working_memory = *reinterpret_cast<void**>(end - working_memory_from_end);
      keeping(static_cast<World*>(object.address)->threading,
              [&] { keeping(working_memory, write); });
    } else if (object.kind == Kind::heightfield) {
      keeping(static_cast<Heightfield*>(object.address)->scratch, write);
    } else if (wrapped_ && is_joint(object.kind)) {
      keeping(static_cast<Joint*>(object.address)->feedback, write);
    } else {
      write();
    }
    if (Block* block = object.block) {
      block->alive = true;
      block->retired = 0;
      block->identity = object.identity;
    }
  }

  void write_buffers(const State::Object& object, std::span<Live> live) {
    size_t index = 0;
    each_buffer(engine_, object.address, object.kind, [&](void*& address, Heap heap, auto) {
      const size_t at = index++;
      const auto saved = state_.contents(state_.buffers[object.first_buffer + at]);
      if (saved.empty()) return ptrdiff_t(0);
      const auto before = reinterpret_cast<uintptr_t>(address);
      const bool fits = at < live.size() && live[at].size == saved.size() && live[at].heap == heap;
      if (heap != Heap::borrowed) {
        address = fits ? std::exchange(live[at], {}).address : allocate(heap, saved.size());
        std::memcpy(address, saved.data(), saved.size());
      } else if (!fits || live[at].address != address) {
        // The user may have freed the buffer that ODE read at the save.
        address = object.block->keep_copy(at, saved);
      } else if (std::memcmp(address, saved.data(), saved.size()) != 0) {
        std::memcpy(address, saved.data(), saved.size());
      }
      return ptrdiff_t(reinterpret_cast<uintptr_t>(address) - before);
    });
  }

  void* allocate(Heap heap, size_t size) const {
    if (heap == Heap::single) return ::operator new(size);
    if (heap == Heap::array) return ::operator new[](size);
    if (heap == Heap::ode) return engine_.dAlloc(size);
    auto* count = static_cast<size_t*>(::operator new[](sizeof(size_t) + size));
    *count = size / sizeof(TreeNode);
    return count + 1;
  }

  void release(const Live& buffer) const {
    if (buffer.size == 0) return;
    switch (buffer.heap) {
      case Heap::ode:
        return engine_.dFree(buffer.address, buffer.size);
      case Heap::single:
        return ::operator delete(buffer.address);
      case Heap::array:
        return ::operator delete[](buffer.address);
      case Heap::counted_array:
        return ::operator delete[](static_cast<size_t*>(buffer.address) - 1);
      case Heap::borrowed:
        return;
    }
  }

  Engine& engine_;
  const State& state_;
  const bool wrapped_;
  std::vector<Live> live_;
};

// A structure that its joint no longer points to may have been freed.
void write_feedback(const State& state) {
  for (const auto& [joint, address, forces] : state.feedback) {
    if (joint->alive && static_cast<Joint*>(joint->address)->feedback == address) {
      std::memcpy(address, forces.data(), forces.size());
    }
  }
}

}  // namespace

void Scene::ready(const State& state) const {
  auto lock = lock_blocks();
  engine_.require_watching();
  for (const auto& object : state.objects) {
    if (is_space(object.kind) && object.block->alive &&
        static_cast<Space*>(object.address)->locks) {
      throw Unsupported("cannot restore from inside a collision callback");
    }
  }
  if (scenery_has_changed(state)) throw Unsupported(changed_scenery);
}

void Scene::restore(const State& state) {
  auto lock = lock_blocks();
  engine_.dispose();
  Isolation(engine_, state, wrapped_ ? never : state.taken);
  write_feedback(state);
  Overwriter(engine_, state, wrapped_).run();
  if (state.seed) engine_.seed.restore(static_cast<World*>(state.objects[0].address), *state.seed);
  roots = state.roots;
  remember(state);
}

}  // namespace simsnap::ode

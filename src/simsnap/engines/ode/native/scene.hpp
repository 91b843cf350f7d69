// Saves and restores, in one process, everything that some ODE objects lead to.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <span>

#include "engine.hpp"
#include "recycling.hpp"

namespace simsnap::ode {

constexpr const char* changed_scenery =
    "the world collides with a space that the simulation does not hold, and the geoms in that "
    "space have changed; put the space in the simulation (with raw handles, in "
    "Handles(spaces=[...])) and save again";

// The bytes of every object. It keeps their addresses from being used again.
struct State {
  struct Object {
    void* address;
    Block* block;  // Null for a joint in a group, which lies in one of the group's arenas.
    size_t offset, size;
    uint32_t first_buffer, buffer_count;
    int32_t identity;
    Kind kind;
  };
  struct Buffer {
    size_t offset, size;
    std::shared_ptr<const Bytes> shared;  // Holds it in place of `bytes`.
  };
  // What a joint last wrote into a structure of the user's, which may be outside the simulation.
  struct Feedback {
    const Block* joint;
    void* address;
    std::array<std::byte, feedback_size> forces;
  };

  State() = default;
  State(const State&) = delete;
  ~State();

  std::span<const std::byte> contents(const Buffer& buffer) const {
    return {buffer.shared ? buffer.shared->data() : bytes.get() + buffer.offset, buffer.size};
  }

  Vector<Object> objects;
  Vector<Buffer> buffers;
  Recycled<std::byte> bytes;
  size_t size = 0;
  std::vector<Member> roots;
  std::vector<Feedback> feedback;
  std::vector<Meeting> scenery;
  bool scenery_had_changed = false;  // Between the first meeting and the save.
  std::optional<unsigned long> seed;  // Absent without a world.
  uint64_t taken = 0;
  // Since the last save, geoms or mesh data may have been created that are not in this one.
  bool has_strangers = false;
};

// A step leaves little in the cache, and each object lies somewhere else.
inline void prefetch_after(const Vector<State::Object>& objects, const State::Object& object) {
  constexpr size_t distance = 4, line = 64, most = 1024;
  const size_t index = &object - objects.data() + distance;
  if (index >= objects.size()) return;
  __builtin_prefetch(objects[index].block);
  for (size_t at = 0; at < std::min(objects[index].size, most); at += line) {
    __builtin_prefetch(static_cast<const char*>(objects[index].address) + at);
  }
}

class Scene {
 public:
  // `wrapped` says that PyODE objects own the ODE objects and the joints' feedback.
  Scene(Engine& engine, bool wrapped) : engine_(engine), wrapped_(wrapped) {}

  std::unique_ptr<State> save();
  void ready(const State& state) const;
  void restore(const State& state);

  // What the user named, in order; some may have been destroyed.
  std::vector<Member> roots;
  // Objects seen before or adopted. They stay in the scene when nothing leads to them.
  std::vector<Member> strays;

 private:
  void remember(const State& state);

  Engine& engine_;
  bool wrapped_;
  std::vector<std::pair<const void*, const Block*>> last_seen_;
  uint64_t last_taken_ = 0;
};

inline bool can_stray(Kind kind) {
  return kind == Kind::group || (kind >= Kind::first_geom && kind < Kind::arena);
}

// The world of any body under the outermost space that holds `geom`, or null.
World* world_around(const Geom* geom);

}  // namespace simsnap::ode

// One loaded ODE library.
#pragma once

#include <deque>
#include <map>

#include "blocks.hpp"
#include "errors.hpp"
#include "got_patch.hpp"
#include "layout.hpp"
#include "seed.hpp"

namespace simsnap::ode {

struct Member : Watched {
  Kind kind = Kind::world;

  Member() = default;
  Member(Block* watched, Kind its_kind) : Watched(watched), kind(its_kind) {}
};

class Engine {
 public:
  // Starts to watch the library's allocations and steps. `sizes` is by Kind.
  Engine(const Library& library, std::vector<size_t> sizes);

  // Refuses if the user has replaced the allocation handlers since.
  void require_watching() const;
  size_t size_of(Kind kind) const { return sizes_[size_t(kind)]; }
  Kind kind_of(const Joint* joint) const;

  // Takes an object out of its simulation. It stays valid, and keeps only its unmarked geoms.
  // One allocated after `disposable_after` is destroyed later, by `dispose`.
  void retire(void* object, Kind kind, uint64_t mark, uint64_t disposable_after);
  // Destroys all but the latest retired objects: a finalizer may still destroy those itself.
  void dispose();
  bool is_limbo(const World* world) const { return world == limbo_; }

  // Bytes per stored face angle, by the vtable of the store.
  std::map<uintptr_t, size_t> angle_widths;
  // The joint groups that any scene has been told of.
  std::vector<Watched> groups;
  Seed seed;

  void* (*dAlloc)(size_t);
  void (*dFree)(void*, size_t);
  void (*dJointAttach)(Joint*, Body*, Body*);
  void (*dJointGroupEmpty)(Group*);
  void (*dGeomSetBody)(Geom*, Body*);
  void (*dSpaceRemove)(Space*, Geom*);

 private:
  struct Retired : Member {
    uint64_t when;
  };

  void move_to_limbo(Listed* object, Kind kind);
  void destroy(void* object, Kind kind);

  void* (*dGetAllocHandler)();
  void* (*dGetFreeHandler)();
  int (*dJointGetType)(const Joint*);
  World* (*dWorldCreate)();
  void (*dBodyDestroy)(void*);
  void (*dJointDestroy)(void*);
  void (*dGeomDestroy)(void*);
  void (*dGeomTriMeshDataDestroy)(void*);
  void (*dGeomHeightfieldDataDestroy)(void*);

  std::vector<size_t> sizes_;
  World* limbo_ = nullptr;  // Holds retired bodies and joints, and is never stepped.
  std::deque<Retired> retired_;
};

constexpr uint64_t never = UINT64_MAX;

inline bool has_mark(const void* object, uint64_t mark) {
  const Block* block = find_block(object);
  return block && block->mark == mark;
}

// Takes a body or joint off its world's list.
void leave_world(Listed* object, Kind kind);

}  // namespace simsnap::ode

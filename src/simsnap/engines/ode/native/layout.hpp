// The pointers and counts inside ODE 0.16's objects, in double precision on 64-bit machines.
// Plain values are opaque here; the package `layout` names them, and layout_check.py confirms both.
#pragma once

#include <cstddef>
#include <cstdint>

namespace simsnap::ode {

// The order of KINDS in layout/objects.py. Joints and geoms keep the order of ODE's own type numbers.
enum class Kind : uint8_t {
  world,
  body,
  group,
  first_joint,
  contact = first_joint + 3,
  last_joint = first_joint + 16,
  first_geom,
  ray = first_geom + 5,
  convex,
  transform,
  trimesh,
  heightfield,
  simple_space,
  hash_space,
  sweep_space,
  quadtree_space,
  trimesh_data,
  heightfield_data,
  arena,
  cells,
};

inline bool is_joint(Kind kind) { return kind >= Kind::first_joint && kind <= Kind::last_joint; }
inline bool is_geom(Kind kind) { return kind >= Kind::first_geom && kind <= Kind::quadtree_space; }
inline bool is_space(Kind kind) { return kind >= Kind::simple_space && is_geom(kind); }

constexpr size_t pose_size = 128;
constexpr size_t arena_size = 16384;
constexpr size_t cell_size = 64;
constexpr size_t feedback_size = 128;

struct World;
struct Body;
struct Joint;
struct Space;

template <class Item>
struct Array {
  int size, capacity;
  Item* items;
};

struct Listed {
  void* vtable;
  World* world;
  Listed* next;
  Listed** link_to_me;
  int tag;
  void* user_data;
};

struct World {
  void* vtable;
  void* default_threading;
  void* threading[3];
  Listed* bodies;
  Listed* joints;
  int body_count, joint_count;
};
// Later releases add fields in the middle, so this one is counted from the end.
constexpr size_t working_memory_from_end = 88;

struct JointEnd {
  Joint* joint;
  Body* body;
  JointEnd* next;
};

struct Joint : Listed {
  unsigned flags;
  JointEnd ends[2];
  void* feedback;

  bool in_group() const { return flags & 1; }
};

struct Geom {
  void* vtable;
  int type, flags;
  void* user_data;
  Body* body;
  Geom* next_on_body;
  void* pose;
  void* offset;
  Geom* next;
  void* links[3];
  Space* space;
  double bounds[6];
  unsigned long bits[2];

  Kind kind() const { return Kind(int(Kind::first_geom) + type); }
  bool owns_pose() const { return (flags & 8) && (!body || offset); }
};

struct Body : Listed {
  JointEnd* joints;
  unsigned flags;
  Geom* geoms;
  std::byte motion[572];
  unsigned sample_count;
  std::byte thresholds[32];
  void* samples[2];
};

struct Arena {
  Arena* next;
  size_t used;
};

// Joints lie in an arena one after the other, each at a multiple of 16.
inline uintptr_t aligned(uintptr_t address) { return (address + 15) & ~uintptr_t(15); }
inline Joint* first_joint(const Arena* arena) {
  return reinterpret_cast<Joint*>(aligned(reinterpret_cast<uintptr_t>(arena + 1)));
}

struct Group {
  size_t count;
  Arena* first;
};

struct Space : Geom {
  int count;
  Geom* first;
  int cleanup, sublevel, thread_kind, cursor_index;
  Geom* cursor;
  int locks, spare;
};

struct SweepSpace : Space {
  Array<Geom*> lists[4];
  unsigned axes[3];
  Array<float> starts;
  size_t rank_capacity, rank_count;
  bool ranks_valid;
  uint32_t* rank_buffer;
  uint32_t* ranks;
};

struct Cell {
  std::byte contents[56];
  Cell* children;
};

struct QuadtreeSpace : Space {
  Cell* cells;
  Array<Geom*> dirty;
  void* cursor_cell;
  int* cursor_path;

  size_t levels() const {
    size_t found = 0;
    for (const Cell* cell = cells; cell; cell = cell->children) ++found;
    return found;
  }
};

struct Transform : Geom {
  Geom* inner;
  int cleanup;
};

struct Convex : Geom {
  double* planes;
  double* points;
  unsigned* polygons;
  unsigned plane_count, point_count, edge_count;
  double local_bounds[6];
  void* edges;
};

struct TreeNode {
  float box[6];
  // A triangle's number if the lowest bit is set, else a pointer to another node.
  uintptr_t children[2];
};

struct Tree {
  void* vtable;
  unsigned count;
  TreeNode* nodes;
};

struct TrimeshData {
  void* vertices;
  int vertex_stride;
  unsigned vertex_count;
  void* triangles;
  unsigned triangle_count;
  int triangle_stride;
  bool single;
  void* normals;
  void** angles;
  std::byte* angles_view;
  void* model[4];
  Tree* tree;
  std::byte mesh[48];
  void* mesh_triangles;
  void* mesh_vertices;
  double bounds[8];
  void* users_edge_flags;
  void* own_edge_flags;
};

// The triangles that one geom touched lately, kept if temporal coherence is on.
template <size_t size>
struct Coherence {
  unsigned capacity, count;
  unsigned* triangles;
  std::byte rest[size - 16];
};

struct Trimesh : Geom {
  void* callbacks[4];
  TrimeshData* data;
  std::byte settings[136];
  Array<Coherence<64>> spheres;
  Array<Coherence<104>> boxes;
  Array<Coherence<72>> capsules;
};

struct HeightfieldData {
  double extents[14];
  int width, depth, owns_heights, wraps, sample_type;
  void* heights;
  std::byte rest[976];
};

struct Heightfield : Geom {
  HeightfieldData* data;
  void* scratch[9];
};

static_assert(sizeof(Body) == 696 && sizeof(Joint) == 112 && sizeof(SweepSpace) == 344);
static_assert(sizeof(Convex) == 256 && sizeof(Trimesh) == 384 && sizeof(TrimeshData) == 248);
static_assert(sizeof(Heightfield) == 240 && sizeof(HeightfieldData) == 1120);

}  // namespace simsnap::ode

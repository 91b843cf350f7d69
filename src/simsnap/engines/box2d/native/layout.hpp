// The structs of Box2D 2.3, as its 64-bit builds lay them out. Only the members that tie a world
// together have names here; the package `layout` names the numbers.
#pragma once

#include <Python.h>

#include <array>
#include <cstddef>
#include <cstdint>

namespace simsnap::box2d {

constexpr size_t chunk_size = 16 * 1024;
constexpr int32_t block_sizes[] = {16,  32,  64,  96,  128, 160, 192,
                                   224, 256, 320, 384, 448, 512, 640};
constexpr size_t size_classes = std::size(block_sizes);
constexpr size_t largest_block = block_sizes[size_classes - 1];
constexpr int32_t no_node = -1;

using Vector = std::array<float, 2>;
using Bounds = std::array<Vector, 2>;

// An address in the engine. In `Contents`, it is the number of the part instead.
template <class T>
union Reference {
  T* address;
  int64_t number;
};

struct FreeBlock {
  FreeBlock* next;
};

struct Chunk {
  int32_t block_size;
  char* blocks;
};

struct BlockAllocator {
  Chunk* chunks;
  int32_t chunk_count, chunk_space;
  FreeBlock* free_lists[size_classes];
};

// Each kind takes only as much of this as it needs.
struct Shape {
  enum Kind : int32_t { circle, edge, polygon, chain };

  void* vtable;
  Kind kind;
  float radius;
  union {
    struct {
      Vector centroid, corners[16], normals[16];
      int32_t corner_count;
    } as_polygon;
    struct {
      Vector* vertices;
      int32_t vertex_count;
    } as_chain;
    Vector ends[2];
  };

  size_t vertices_size() const {
    return kind == chain ? as_chain.vertex_count * sizeof(Vector) : 0;
  }
};

struct Body;
struct Fixture;

// A fixture has one for each child of its shape, which is one unless that is a chain.
struct FixtureProxy {
  Bounds bounds;
  Fixture* fixture;
  int32_t child, node;
};

// `counted` is padding that the allocator clears, with the top byte of its free-list pointer,
// whenever the block changes hands. It tells a known part from a new one at the same address.
struct Fixture {
  char density[7];
  bool counted;
  Fixture* next;
  Body* body;
  Shape* shape;
  float material[2];
  FixtureProxy* proxies;
  int32_t proxy_count;
  char filter[6];
  bool is_sensor;
  PyObject* user_data;

  size_t proxies_size() const {
    return (shape->kind == Shape::chain ? shape->as_chain.vertex_count - 1 : 1) * sizeof *proxies;
  }
  // A long chain's proxies do not fit a block, and come from the heap instead.
  size_t heap_proxies_size() const { return proxies_size() > largest_block ? proxies_size() : 0; }
};

// Joints and contacts hang in a list at each of their two bodies.
struct Edge {
  Reference<Body> other;
  void* self;
  Edge *previous, *next;
};

struct Body {
  enum Type : int32_t { fixed, kinematic, dynamic };

  Type type;
  uint16_t flags;
  char padding;
  bool counted;
  char motion[80];
  struct EngineWorld* world;
  Body *previous, *next;
  Fixture* fixtures;
  int32_t fixture_count;
  Edge *joint_edges, *contact_edges;
  char mass_and_damping[32];
  PyObject* user_data;

  bool is_active() const { return flags & 0x20; }
  bool is_moving() const { return flags & 0x02 && type != fixed; }
};

// As large as the largest kind. Here `counted` is an index that the constructor zeroes and only
// `Dump` uses.
struct Joint {
  static constexpr int32_t gear = 6;

  void* vtable;
  int32_t kind;
  Joint *previous, *next;
  Edge edges[2];
  Reference<Body> bodies[2];
  int32_t counted;
  PyObject* user_data;
  struct {
    Reference<Joint> joints[2];
    int32_t kinds[2];
    // The first body of each of those joints.
    Body* bodies[2];
    char numbers[184];
  } as_gear;
};

struct Contact {
  void* vtable;
  uint32_t flags;
  Contact *previous, *next;
  Edge edges[2];
  Reference<Fixture> fixtures[2];
  int32_t children[2];
  char manifold[60];
  int32_t point_count;
  char impact_and_material[24];

  bool is_touching() const { return flags & 0x02; }
  const Reference<Body>& body(int end) const { return edges[1 - end].other; }
};

// In a free node, `parent` is the next free one and `height` is -1.
struct TreeNode {
  Bounds bounds;
  FixtureProxy* proxy;
  int32_t parent, children[2], height;
};

// Scratch space that the broad phase owns. Only the moves outlast a step.
struct Buffer {
  void* items;
  int32_t capacity, count;
};

// All of a world between its stack allocator and its timings.
struct Header {
  int32_t flags;
  alignas(8) int32_t tree_root;
  TreeNode* nodes;
  int32_t node_count, node_capacity, first_free_node;
  char tree_statistics[12];
  int32_t proxy_count;
  Buffer moves, pairs;
  int32_t query_proxy;
  Contact* contacts;
  int32_t contact_count;
  Reference<void> contact_filter, contact_listener;
  void* allocator;
  Body* bodies;
  Joint* joints;
  int32_t body_count, joint_count;
  Vector gravity;
  bool allows_sleep;
  Reference<void> destruction_listener;
  void* debug_draw;
  char settings[8];

  bool is_locked() const { return flags & 2; }
};

struct StackAllocator {
  char data_and_totals[102416];
  struct {
    void* data;
    char size_and_origin[8];
  } entries[32];
  int32_t entry_count;
};

struct EngineWorld {
  BlockAllocator allocator;
  StackAllocator stack;
  Header header;
  float timings[8];
};

static_assert(sizeof(EngineWorld) == 103296 && sizeof(Body) == 184 && sizeof(Fixture) == 72 &&
              sizeof(Shape) == 288 && sizeof(Joint) == 352 && sizeof(Contact) == 208 &&
              offsetof(Header, moves) == 56 && offsetof(Header, destruction_listener) == 176);

}  // namespace simsnap::box2d

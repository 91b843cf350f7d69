// The parts of Box2D 2.3 that are read here, laid out as in its 64-bit builds, and its allocator.
#pragma once

#include <Python.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "got_patch.hpp"

namespace simsnap::box2d {

constexpr size_t chunk_size = 16 * 1024;
constexpr int32_t block_sizes[] = {16,  32,  64,  96,  128, 160, 192,
                                   224, 256, 320, 384, 448, 512, 640};
constexpr size_t size_classes = std::size(block_sizes);
constexpr size_t largest_block = block_sizes[size_classes - 1];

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

struct Shape {
  char base[8];
  int32_t type;
  float radius;
  // In chains only.
  void* vertices;
  int32_t vertex_count;

  bool is_chain() const { return type == 3; }
  size_t vertices_size() const { return size_t(vertex_count) * 2 * sizeof(float); }
};

struct FixtureProxy {
  char bounds_and_fixture[28];
  int32_t node;
};

// `counted` is padding that the allocator clears, with the top byte of its free-list pointer,
// whenever the block changes hands. It tells a known part from a new one at the same address.
struct Fixture {
  char density[7];
  bool counted;
  Fixture* next;
  void* body;
  Shape* shape;
  float material[2];
  FixtureProxy* proxies;
  int32_t proxy_count;
  char filter[12];
  PyObject* user_data;

  // A long chain's proxies do not fit a block, and come from the heap instead.
  size_t heap_proxies_size() const {
    size_t size = shape->is_chain() ? (shape->vertex_count - 1) * sizeof(FixtureProxy) : 0;
    return size > largest_block ? size : 0;
  }
};

struct Body {
  char type_and_flags[7];
  bool counted;
  char motion[80];
  struct EngineWorld* world;
  Body* previous;
  Body* next;
  Fixture* fixtures;
  char edges_and_mass[56];
  PyObject* user_data;
};

// Here `counted` is an index that the constructor zeroes and only `Dump` uses.
struct Joint {
  char head[24];
  Joint* next;
  char edges_and_bodies[80];
  int32_t counted;
  PyObject* user_data;
};

struct Contact {
  char head[24];
  Contact* next;
};

struct TreeNode {
  float bounds[4];
  FixtureProxy* proxy;
  int32_t relatives[4];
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
  int32_t node_count, node_capacity;
  char tree_counters[24];
  Buffer moves, pairs;
  int32_t query_proxy;
  Contact* contacts;
  int32_t contact_count;
  void *contact_filter, *contact_listener, *allocator;
  Body* bodies;
  Joint* joints;
  char counts_and_gravity[24];
  void *destruction_listener, *debug_draw;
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

static_assert(sizeof(void*) != 8 ||
              (sizeof(EngineWorld) == 103296 && sizeof(Body) == 184 && sizeof(Fixture) == 72 &&
               sizeof(Joint) == 128 && sizeof(TreeNode) == 40 && offsetof(Header, moves) == 56 &&
               offsetof(Header, bodies) == 136));

// The loaded library's own functions and objects.
struct Engine {
  std::optional<Library> library;
  void* (*heap_allocate)(int32_t size);
  void (*heap_free)(void* memory);
  void* (*block_allocate)(BlockAllocator* allocator, int32_t size);
  void (*block_free)(BlockAllocator* allocator, void* block, int32_t size);
  void *default_filter, *default_listener;

  void open(const std::string& path);
  void* symbol(const std::string& name) const;
};

inline Engine engine;

// Raises simsnap's UnsupportedError.
[[noreturn]] void refuse(const std::string& cause);
// Raises the gate's Unconfirmed, for a library that is not built as expected.
[[noreturn]] void refuse_build(const std::string& difference);

}  // namespace simsnap::box2d

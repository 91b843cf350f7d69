// The loaded library's own functions, objects and classes.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "errors.hpp"
#include "got_patch.hpp"
#include "layout.hpp"

namespace simsnap::box2d {

struct Class {
  std::string name;
  size_t size;
  void* vtable;
};

struct Engine {
  // The names and sizes of classes, in the order of the engine's enumeration.
  using Kinds = std::vector<std::pair<std::string, size_t>>;

  std::optional<Library> library;
  void* (*heap_allocate)(int32_t size);
  void (*heap_free)(void* memory);
  // These two pass on to the heap what does not fit a block.
  void* (*block_allocate)(BlockAllocator* allocator, int32_t size);
  void (*block_free)(BlockAllocator* allocator, void* block, int32_t size);
  void *default_filter, *default_listener;
  // By kind. The first joint is none.
  std::vector<Class> shapes, joints;
  // By the kinds of the two shapes. Null where the engine never has them that way round.
  void* contact_vtables[4][4];

  void open(const std::string& path, const Kinds& shape_kinds, const Kinds& joint_kinds);
};

inline Engine engine;

template <class Part>
size_t size_of(const Part&) {
  return sizeof(Part);
}
inline size_t size_of(const Shape& shape) { return engine.shapes[shape.kind].size; }
inline size_t size_of(const Joint& joint) { return engine.joints[joint.kind].size; }

inline std::string_view name_of(const Body&) { return "b2Body"; }
inline std::string_view name_of(const Fixture&) { return "b2Fixture"; }
inline std::string_view name_of(const Contact&) { return "b2Contact"; }
inline std::string_view name_of(const Shape& shape) { return engine.shapes[shape.kind].name; }
inline std::string_view name_of(const Joint& joint) { return engine.joints[joint.kind].name; }

}  // namespace simsnap::box2d

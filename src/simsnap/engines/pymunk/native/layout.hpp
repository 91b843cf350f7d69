// The memory layout of the engine inside Pymunk. `layout_check.py` checks it before any use.
//
// Where layouts differ, a structure has the size of the largest. The engine never minds, as it
// reaches each one through a pointer; we must not read or copy the part that its layout lacks.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "recycling.hpp"

namespace munk {

using simsnap::Vector;

// Which of the layouts the loaded engine has. `variant.py` finds that out.
struct Layout {
  // Chipmunk, in Pymunk 6: an arbiter has one handler, which passes calls on to two wildcard ones.
  bool chipmunk;
  // Munk2D 2.4, from Pymunk 7.4 on: hash sets list their items by age, and trees list their leaves.
  bool listed;
};

inline Layout layout;

struct Arbiter;
struct Constraint;
struct Shape;
struct Space;

using Function = const void*;

struct Vec {
  double x, y;
};

struct Box {
  double left, bottom, right, top;
};

template <class T>
struct Array {
  int count, capacity;
  T** items;

  std::span<T*> all() const { return {items, size_t(count)}; }
};

template <class T>
struct HashSet {
  struct Bin {
    T* item;
    uint64_t hash;
    Bin* next;
    Bin *newer, *older;  // Only if `layout.listed`.
  };
  unsigned count, size;
  Function equal;
  void* fallback;
  Bin** table;
  Bin* spare;
  union {
    struct {
      Bin* newest;
      Array<void>* blocks;
    } listed;
    Array<void>* plain_blocks;
  };

  Array<void>& blocks() const { return *(layout.listed ? listed.blocks : plain_blocks); }

  // In the order of the table. The visit may remove its own item.
  void each(auto visit) const {
    for (Bin* bin : std::span(table, size)) {
      while (bin) visit(*std::exchange(bin, bin->next));
    }
  }
};

enum class BodyType { kDynamic, kKinematic, kStatic };

struct Body {
  struct Motion {
    Function velocity_function, position_function;
    double mass;
    double inertia_and_motion[14];
    double transform[6];
  } motion;
  void* handle;
  struct Bias {
    Vec velocity;
    double angular_velocity;
  } bias;
  Space* space;
  Shape* shapes;
  Arbiter* arbiters;
  Constraint* constraints;
  Body *sleep_root, *sleep_next;
  double idle_time;

  static BodyType type_of(double mass, double idle_time) {
    if (idle_time == INFINITY) return BodyType::kStatic;
    return mass == INFINITY ? BodyType::kKinematic : BodyType::kDynamic;
  }
  BodyType type() const { return type_of(motion.mass, idle_time); }
};

enum class ShapeType : int { kCircle, kSegment, kPolygon };

struct Shape {
  const ShapeType* kind;
  Space* space;
  Body* body;
  struct Material {
    double mass_info[5];
    Box box;
    uint64_t sensor;  // One byte, and padding that stays zero.
    double elasticity, friction;
    Vec surface_velocity;
  } material;
  void* handle;
  struct Filter {
    uint64_t collision_type, group;
    uint32_t categories, mask;
  } filter;
  Shape *next, *previous;
  uint64_t id;
};

// A circle or a segment is a `Shape` followed by this many doubles.
constexpr size_t kCircleWords = 5, kSegmentWords = 17;

struct Polygon : Shape {
  static constexpr int kInlineCorners = 6;
  static constexpr size_t kWordsPerCorner = 8;  // A point and a normal, in the world and local.
  double radius;
  int corners;
  double* planes;
  double inline_planes[kInlineCorners * kWordsPerCorner];
};

// Each kind of constraint follows this with words of its own.
struct Constraint {
  const void* kind;
  Space* space;
  Body *a, *b;
  Constraint *next_a, *next_b;
  struct Limits {
    double max_force, error_bias, max_bias;
  } limits;
  uint8_t collide_bodies;
  int active_index;  // Padding unless `layout.listed`.
  struct Callbacks {
    Function pre_solve, post_solve;
  } callbacks;
  void* handle;

  Constraint*& next(const Body* body) { return body == a ? next_a : next_b; }
};

struct Handler {
  static constexpr uint64_t kAnyType = ~uint64_t{0};
  uint64_t type_a, type_b;
  Function begin, pre_solve, post_solve, separate;
  void* handle;

  bool is_global() const { return type_a == kAnyType && type_b == kAnyType; }
  bool has_any_type() const { return type_a == kAnyType || type_b == kAnyType; }
};

// Along a contact's normal, and across it.
struct Components {
  double normal, tangent;
};

struct Contact {
  std::array<Vec, 2> offsets;
  Components mass;
  double bounce;
  Components impulse;
  double bias_impulse;
  double bias;
  uint64_t hash;
};

constexpr size_t kBlockBytes = 32 * 1024;

// The buffers form a ring, in which `next` of the newest is the oldest.
struct ContactBuffer {
  static constexpr int kSlots = 341;
  uint32_t stamp;
  ContactBuffer* next;
  unsigned used;
  Contact slots[kSlots];
};

struct Arbiter {
  static constexpr int kMaxContacts = 2, kStates = 5;
  struct Thread {
    Arbiter *next, *previous;
  };
  struct Surface {
    double elasticity, friction;
    Vec velocity;
  } surface;
  void* handle;
  Shape *a, *b;
  Body *body_a, *body_b;
  Thread thread_a, thread_b;
  int count;
  Contact* contacts;
  Vec normal;
  union {
    struct {
      const Handler* handlers[4];
      uint8_t swapped;
      uint32_t stamp;
      int state;
      uint8_t processed;
    } munk;
    struct {
      const Handler* handlers[3];
      uint8_t swapped;
      uint32_t stamp;
      int state;
    } chipmunk;
  };

  Thread& thread(const Body* body) { return body == body_a ? thread_a : thread_b; }
};

struct Index {
  const void* kind;
  Function box_of;
  Index *static_index, *dynamic_index;
};

struct Pair;

// Unless `layout.listed`, a node has no owner and no index, and `as_a` lists all of its pairs.
struct Node {
  Shape* shape;  // Null in a branch.
  Box box;
  Node* parent;
  union {
    struct {
      Node *a, *b;
      const Body* owner;
    } branch;
    struct {
      uint32_t stamp;
      int index;
      Pair *as_a, *as_b;
    } leaf;
  };
};

struct Pair {
  struct Thread {
    Pair* previous;
    Node* leaf;
    Pair* next;
  } a, b;
  uint32_t closest_features;

  Thread& thread(const Node* leaf) { return leaf == a.leaf ? a : b; }
};

struct PlainTree : Index {
  Function velocity_of;
  HashSet<Node>* leaf_set;
  Node* root;
  Node* spare_nodes;
  Pair* spare_pairs;
  Array<void>* blocks;
  uint32_t stamp;
};

struct ListedTree : Index {
  Function velocity_of;
  HashSet<Node>* leaf_set;
  Array<Node>* leaves;
  Node* root;
  Node* spare_nodes;
  Pair* spare_pairs;
  Array<void>* blocks;
  uint32_t stamp;
  Function owner_of, query_owner_of;
  uint8_t cache_owner_queries, owners_active;
};

struct Grid : Index {
  struct Handle {
    Shape* shape;  // Null once the shape has left.
    int holders;
    uint32_t stamp;
  };
  struct Bin {
    Handle* handle;
    Bin* next;
  };
  int cell_count;
  double cell_size;
  Bin** cells;
  HashSet<Handle>* handles;
  Bin* spare_bins;
  Array<Handle>* spare_handles;
  Array<void>* blocks;
  uint32_t stamp;
};

struct Space {
  int iterations;
  struct Tuning {
    Vec gravity;
    double damping, idle_speed, sleep_time, slop, bias;
  } tuning;
  uint32_t persistence;
  void* handle;
  uint32_t stamp;
  double time_step;
  Array<Body>*moving_bodies, *static_bodies, *roused_bodies, *sleeping_groups;
  uint64_t next_shape_id;
  Index *static_index, *dynamic_index;
  Array<Constraint>* constraints;
  Array<Arbiter>* arbiters;
  ContactBuffer* newest_buffer;
  HashSet<Arbiter>* cached_arbiters;
  Array<Arbiter>* spare_arbiters;
  Array<void>* blocks;
  int locked;
  uint8_t uses_wildcards;  // Padding unless `layout.chipmunk`.
  HashSet<Handler>* handlers;
  Handler global_handler;
  uint8_t skip_post_step;
  Array<void>* post_step_callbacks;
  Body* unused_static_body;
};

constexpr uint64_t kHashFactor = 3344921057;

inline uint64_t hash_of(const Shape* a, const Shape* b) {
  return uintptr_t(a) * kHashFactor ^ uintptr_t(b) * kHashFactor;
}

static_assert(sizeof(void*) == 8, "The engine's layout is confirmed for 64-bit builds only");
static_assert(sizeof(Body) == 272 && sizeof(Shape) == 192 && sizeof(Constraint) == 104);
static_assert(sizeof(Arbiter) == 184 && sizeof(Node) == 72 && sizeof(ContactBuffer) == 32760);

}  // namespace munk

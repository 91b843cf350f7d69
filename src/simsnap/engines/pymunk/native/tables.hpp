// How a space's objects hang together, with indices for pointers. Files hold these very tables.
#pragma once

#include <string>

#include "layout.hpp"
#include "numbering.hpp"

namespace munk {

// What the indices stand for. Bodies that are in the space come first, then those that only its
// shapes and constraints refer to.
struct Roster {
  Numbering<Body> bodies;
  int32_t member_bodies = 0;
  Numbering<Shape> shapes;
  Numbering<Constraint> constraints;
};

struct Settings {
  Space::Tuning tuning;
  double time_step, cell_size;
};

struct Counters {
  uint64_t iterations, persistence, stamp, next_shape_id, cached_arbiters;
};

struct SleepRow {
  int32_t root, next;
};

// One entry of one of a body's lists, which stand in the table from head to tail.
struct ListRow {
  int32_t body, item;
};

struct BufferRow {
  int32_t stamp, used, masses;
};

struct ArbiterRow {
  // The contacts of a sleeping pair are in a block of their own.
  static constexpr int32_t kOwnBlock = -2;
  int32_t a, b, count, buffer, slot, state, stamp, swapped, processed, handlers[4];
};

struct SurfaceRow {
  Arbiter::Surface surface;
  Vec normal;
};

struct ContactRow {
  std::array<Vec, 2> offsets;
  Components mass, impulse;
};

// A tree has no cells, and the size of its set is zero where that is not state.
struct IndexHeader {
  int32_t cells, set_size, stamp, owners_active;
};

struct LeafRow {
  int32_t shape, stamp;
};

// `other` counts through the static leaves, then the dynamic ones.
struct PairRow {
  int32_t leaf, other, closest_features;
};

struct CellRow {
  int32_t cell, leaf;
};

struct IndexTables {
  IndexHeader header{};
  Vector<LeafRow> leaves;
  Vector<int32_t> nodes;  // Parents first: a leaf's index, or `kNone` for a branch.
  Vector<Box> boxes;
  Vector<PairRow> pairs;
  Vector<CellRow> cells;
};

struct Tables {
  Settings settings{};
  Counters counters{};

  Vector<int32_t> moving_bodies, static_bodies, sleeping_groups, active_constraints;
  Vector<SleepRow> sleep;
  Vector<ListRow> body_shapes, body_constraints, body_arbiters;

  Vector<BufferRow> buffers;  // From the newest on, around the ring.
  Vector<Components> slot_masses;
  Vector<ArbiterRow> arbiters;  // The cached ones first: from the newest on, or by their shapes.
  Vector<SurfaceRow> surfaces;
  Vector<ContactRow> contacts;
  Vector<uint64_t> contact_hashes;
  Vector<int32_t> active_arbiters;

  // Unless `layout.listed`, the engine walks its cache in the order of the shapes' addresses. That
  // means nothing to other shapes, so these two stay out of files.
  Vector<int32_t> cache_order;
  unsigned cache_size = 0;

  IndexTables statics, dynamics;

  // In a file, these two are in the nodes of the handlers and of the parts.
  Vector<Handler> handlers;
  Vector<uint64_t> values;

  // Calls `visit(name, table, scalar)`. A table is a row or a vector of rows, all of `scalar`s.
  template <class Self, class Visit>
  static void each(Self& self, Visit visit) {
    visit("settings", self.settings, double{});
    visit("counters", self.counters, uint64_t{});
    visit("moving_bodies", self.moving_bodies, int32_t{});
    visit("static_bodies", self.static_bodies, int32_t{});
    visit("sleeping_groups", self.sleeping_groups, int32_t{});
    visit("active_constraints", self.active_constraints, int32_t{});
    visit("sleep", self.sleep, int32_t{});
    visit("body_shapes", self.body_shapes, int32_t{});
    visit("body_constraints", self.body_constraints, int32_t{});
    visit("body_arbiters", self.body_arbiters, int32_t{});
    visit("buffers", self.buffers, int32_t{});
    visit("slot_masses", self.slot_masses, double{});
    visit("arbiters", self.arbiters, int32_t{});
    visit("surfaces", self.surfaces, double{});
    visit("contact_values", self.contacts, double{});
    visit("contact_hashes", self.contact_hashes, uint64_t{});
    visit("active_arbiters", self.active_arbiters, int32_t{});
    for (auto* index : {&self.statics, &self.dynamics}) {
      std::string prefix = index == &self.statics ? "static_" : "dynamic_";
      visit(prefix + "index", index->header, int32_t{});
      visit(prefix + "leaves", index->leaves, int32_t{});
      visit(prefix + "nodes", index->nodes, int32_t{});
      visit(prefix + "boxes", index->boxes, double{});
      visit(prefix + "pairs", index->pairs, int32_t{});
      visit(prefix + "cells", index->cells, int32_t{});
    }
  }
};

// Settings, and which bodies, shapes and constraints are in the space, in what order.
void read_members(const Space& space, const Roster& roster, Tables& tables);
// Takes everything out of the space, which is unusable until the three `write_` functions ran.
void release_members(Space& space);
void write_members(Space& space, const Roster& roster, const Tables& tables);

// The engine's collision handlers, in the order of `saved`.
using Handlers = Numbering<const Handler>;
Handlers find_handlers(const Space& space, const Vector<Handler>& saved);
Handlers write_handlers(Space& space, const Vector<Handler>& saved);

// Collision handlers, arbiters and the ring of contact buffers.
void read_contacts(const Space& space, const Roster& roster, Tables& tables);
void release_contacts(Space& space, const Vector<Body*>& bodies);
void write_contacts(Space& space, const Roster& roster, const Tables& tables);

// The two spatial indices.
void read_broadphase(const Space& space, const Roster& roster, Tables& tables);
Vector<Shape*> indexed_shapes(const Space& space);
void write_broadphase(Space& space, const Roster& roster, const Tables& tables);

// The same for bounding-box trees.
void read_trees(const Space& space, const Roster& roster, Tables& tables);
void list_tree(const Index& tree, Vector<Shape*>& shapes);
void write_trees(Space& space, const Roster& roster, const Tables& tables);

// Throws `Damaged` unless the engine can safely run on these tables.
void validate(const Roster& roster, const Tables& tables);

}  // namespace munk

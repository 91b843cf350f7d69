// Besides ranges, this checks what the engine takes for granted: it frees, unlinks and follows
// pointers without looking, and a list that is entered twice becomes an endless loop.
#include <algorithm>
#include <climits>
#include <set>

#include "tables.hpp"

namespace munk {
namespace {

constexpr size_t kMaxBuffers = 32768;
constexpr int32_t kMaxCells = 50331653;

void require(bool holds, const char* fault) {
  if (!holds) throw Damaged(fault);
}

bool within(int64_t index, size_t size) { return index >= 0 && size_t(index) < size; }

// Indices into one table, none of which may come twice.
class Marks {
 public:
  Marks(size_t size, const char* fault) : marks_(size), fault_(fault) {}

  void add(int32_t index) {
    require(within(index, marks_.size()) && !marks_[index], fault_);
    marks_[index] = true;
    ++count_;
  }
  bool has(int32_t index) const { return within(index, marks_.size()) && marks_[index]; }
  size_t count() const { return count_; }

 private:
  std::vector<bool> marks_;
  const char* fault_;
  size_t count_ = 0;
};

using Ends = std::pair<const Body*, const Body*>;

class Validator {
 public:
  Validator(const Roster& roster, const Tables& tables) : roster_(roster), tables_(tables) {}

  void run() {
    const Counters& counters = tables_.counters;
    require(counters.iterations >= 1 && counters.iterations <= INT_MAX &&
                counters.persistence <= UINT32_MAX && counters.stamp <= UINT32_MAX,
            "a counter is out of range");
    std::set<std::pair<uint64_t, uint64_t>> types;
    for (const Handler& handler : tables_.handlers) {
      require(types.emplace(handler.type_a, handler.type_b).second, "a handler comes twice");
      if (layout.chipmunk) types.emplace(handler.type_b, handler.type_a);
    }
    check_bodies();
    check_shapes();
    check_constraints();
    check_ring();
    check_arbiters();
    check_broadphase();
  }

 private:
  bool asleep(const Body* body) const { return sleepers_.has(roster_.bodies.find(body)); }

  // The body whose waking puts an arbiter or a constraint back to work.
  static const Body* waker(Ends ends) {
    return ends.first->type() == BodyType::kStatic ? ends.second : ends.first;
  }

  void check_bodies() {
    const char* fault = "the lists of bodies do not fit the bodies";
    require(tables_.sleep.size() == size_t(roster_.bodies.size()), fault);
    Marks placed(roster_.member_bodies, fault);
    for (const auto* list : {&tables_.moving_bodies, &tables_.static_bodies}) {
      for (int32_t number : *list) {
        placed.add(number);
        bool is_static = roster_.bodies[number]->type() == BodyType::kStatic;
        require(is_static == (list == &tables_.static_bodies), fault);
        require(tables_.sleep[number].root == kNone, fault);
      }
    }
    for (int32_t root : tables_.sleeping_groups) {
      int32_t number = root;
      do {
        placed.add(number);
        sleepers_.add(number);
        require(tables_.sleep[number].root == root, fault);
        number = tables_.sleep[number].next;
      } while (number != kNone);
    }
    require(placed.count() == size_t(roster_.member_bodies), fault);
    for (int32_t number = 0; number < roster_.bodies.size(); ++number) {
      auto [root, next] = tables_.sleep[number];
      const Body* body = roster_.bodies[number];
      if (root == kNone) continue;
      require(within(root, tables_.sleep.size()) && !body->space, fault);
      require(next == kNone || within(next, tables_.sleep.size()), fault);
      require(body->type() == BodyType::kDynamic, fault);
    }
    for (int32_t number = 0; number < roster_.member_bodies; ++number) {
      const Body* body = roster_.bodies[number];
      require(!body->space && !body->shapes && !body->sleep_root, "a body is in two spaces");
    }
  }

  void check_shapes() {
    for (ListRow row : tables_.body_shapes) {
      shapes_.add(row.item);
      const Shape* shape = roster_.shapes[row.item];
      require(within(row.body, roster_.bodies.size()) && shape->body == roster_.bodies[row.body],
              "a shape is in the list of another body");
      require(!shape->space && !shape->body->space && !shape->body->shapes,
              "a shape or its body is in two spaces");
      require(tables_.sleep[row.body].root == kNone || asleep(shape->body),
              "a shape's body sleeps outside the space");
    }
  }

  // The items that are in the lists of both their bodies. None may be in only one.
  Marks check_lists(const Vector<ListRow>& rows, size_t size, auto ends_of, const char* fault) {
    Marks first(size, fault), second(size, fault);
    for (ListRow row : rows) {
      require(within(row.body, roster_.bodies.size()) && within(row.item, size), fault);
      auto [a, b] = ends_of(row.item);
      const Body* body = roster_.bodies[row.body];
      require(a != b && (body == a || body == b), fault);
      (body == a ? first : second).add(row.item);
    }
    for (ListRow row : rows) require(first.has(row.item) && second.has(row.item), fault);
    return first;
  }

  void check_constraints() {
    const char* fault = "the lists of constraints do not fit the constraints";
    size_t size = roster_.constraints.size();
    auto ends_of = [&](int32_t at) {
      return Ends(roster_.constraints[at]->a, roster_.constraints[at]->b);
    };
    Marks linked = check_lists(tables_.body_constraints, size, ends_of, fault);
    for (ListRow row : tables_.body_constraints) {
      require(!roster_.constraints[row.item]->space, "a constraint is in two spaces");
    }
    Marks active(size, fault);
    for (int32_t number : tables_.active_constraints) {
      active.add(number);
      require(linked.has(number) && !asleep(waker(ends_of(number))), fault);
    }
  }

  void check_ring() {
    require(tables_.buffers.size() <= kMaxBuffers, "there are more than 32,768 contact buffers");
    size_t masses = 0;
    for (const BufferRow& row : tables_.buffers) {
      require(within(row.used, ContactBuffer::kSlots + 1) &&
                  within(row.masses, ContactBuffer::kSlots + 1),
              "a contact buffer is overfull");
      masses += row.masses;
    }
    require(masses == tables_.slot_masses.size(), "the contact buffers do not fit their slots");
    require(tables_.arbiters.empty() || !tables_.buffers.empty(), "there is no contact buffer");
  }

  void check_arbiter(const ArbiterRow& row) {
    require(shapes_.has(row.a) && shapes_.has(row.b) &&
                roster_.shapes[row.a]->body != roster_.shapes[row.b]->body,
            "an arbiter is not between shapes of two bodies of the space");
    require(
        within(row.state, Arbiter::kStates) && within(row.swapped, 2) && within(row.processed, 2),
        "an arbiter's state is unknown");
    for (int32_t handler : row.handlers) {
      require(handler == kNone || within(handler, tables_.handlers.size()),
              "an arbiter's handler is unknown");
    }
    // Any other handler in a wildcard's place would pass each call on to itself.
    for (int32_t number : {row.handlers[1], row.handlers[2]}) {
      if (!layout.chipmunk || number == kNone) continue;
      const Handler& handler = tables_.handlers[number];
      require(handler.has_any_type() && !handler.is_global(), "an arbiter's handler is misplaced");
    }
    bool in_ring = within(row.buffer, tables_.buffers.size()) && row.slot >= 0 &&
                   int64_t(row.slot) + row.count <= ContactBuffer::kSlots;
    require(
        within(row.count, Arbiter::kMaxContacts + 1) &&
            (in_ring || row.buffer == ArbiterRow::kOwnBlock || (row.buffer == kNone && !row.count)),
        "an arbiter's contacts are out of range");
  }

  void check_arbiters() {
    const char* fault = "the lists of arbiters do not fit the arbiters";
    size_t size = tables_.arbiters.size(), cached = tables_.counters.cached_arbiters, contacts = 0;
    for (const ArbiterRow& row : tables_.arbiters) {
      check_arbiter(row);
      contacts += row.count;
    }
    require(cached <= size && tables_.surfaces.size() == size &&
                tables_.contacts.size() == contacts && tables_.contact_hashes.size() == contacts,
            "the numbers of arbiters and contacts do not agree");

    auto ends_of = [&](int32_t at) {
      const ArbiterRow& row = tables_.arbiters[at];
      return Ends(roster_.shapes[row.a]->body, roster_.shapes[row.b]->body);
    };
    Marks linked = check_lists(tables_.body_arbiters, size, ends_of, fault);
    Marks active(size, fault);
    for (int32_t number : tables_.active_arbiters) active.add(number);

    std::set<std::pair<int32_t, int32_t>> cached_pairs;
    for (int32_t at = 0; size_t(at) < size; ++at) {
      const ArbiterRow& row = tables_.arbiters[at];
      Ends ends = ends_of(at);
      bool is_cached = size_t(at) < cached;
      if (is_cached) require(cached_pairs.insert(std::minmax(row.a, row.b)).second, fault);
      if (row.buffer == ArbiterRow::kOwnBlock) {
        require(linked.has(at) && !is_cached && !active.has(at), fault);
      } else if (active.has(at)) {
        // One that woke to find its pair taken works for one step outside the cache.
        require(cached_pairs.contains(std::minmax(row.a, row.b)), fault);
        require(!linked.has(at) || !(asleep(ends.first) || asleep(ends.second)), fault);
      } else {
        require(is_cached && !linked.has(at), fault);
      }
    }
  }

  void check_tree(const IndexTables& tree) {
    const char* fault = "a bounding-box tree is malformed";
    require(tree.boxes.size() == tree.nodes.size() && tree.cells.empty(), fault);
    int32_t set_size = tree.header.set_size;
    require(!set_size || (within(set_size, kMaxCells + 1) && tree.leaves.size() < size_t(set_size)),
            fault);
    Marks leaves(tree.leaves.size(), fault);
    size_t open = tree.leaves.empty() ? 0 : 1;
    for (int32_t node : tree.nodes) {
      require(open > 0, fault);
      if (node != kNone) leaves.add(node);
      open = node == kNone ? open + 1 : open - 1;
    }
    require(open == 0 && leaves.count() == tree.leaves.size(), fault);
    // A leaf whose stamp comes up again would find its pairs a second time.
    for (const LeafRow& leaf : tree.leaves) {
      require(int32_t(uint32_t(tables_.dynamics.header.stamp) - uint32_t(leaf.stamp)) > 0, fault);
    }
  }

  void check_pairs() {
    size_t first_dynamic = tables_.statics.leaves.size();
    size_t leaves = first_dynamic + tables_.dynamics.leaves.size();
    std::set<std::pair<int32_t, int32_t>> seen;
    for (const IndexTables* tree : {&tables_.statics, &tables_.dynamics}) {
      for (const PairRow& row : tree->pairs) {
        require(within(row.leaf, tree->leaves.size()) && within(row.other, leaves),
                "a pair of leaves is out of range");
        // The pairs of a static leaf never reach the collision code.
        if (tree == &tables_.statics) {
          require(row.leaf != row.other, "a leaf is paired with itself");
          continue;
        }
        int32_t leaf = row.leaf + int32_t(first_dynamic);
        require(leaf != row.other && seen.insert(std::minmax(leaf, row.other)).second,
                "a pair of leaves comes twice");
      }
    }
  }

  void check_grid(const IndexTables& grid) {
    const char* fault = "the spatial hash is malformed";
    require(grid.header.cells <= kMaxCells && grid.header.set_size <= kMaxCells,
            "the spatial hash has more than 50,331,653 cells");
    require(grid.header.cells > 0 && tables_.settings.cell_size > 0, fault);
    require(grid.header.set_size > 0 && grid.leaves.size() < size_t(grid.header.set_size), fault);
    require(grid.nodes.empty() && grid.boxes.empty() && grid.pairs.empty(), fault);
    for (CellRow row : grid.cells) {
      require(within(row.cell, grid.header.cells) && within(row.leaf, grid.leaves.size()), fault);
    }
  }

  void check_broadphase() {
    const char* fault = "the spatial index does not fit the shapes";
    bool trees = tables_.statics.header.cells == 0;
    require(tables_.statics.header.cells == tables_.dynamics.header.cells, fault);
    Marks indexed(roster_.shapes.size(), fault);
    for (const IndexTables* index : {&tables_.statics, &tables_.dynamics}) {
      for (const LeafRow& leaf : index->leaves) {
        indexed.add(leaf.shape);
        require(shapes_.has(leaf.shape), fault);
        const Body* body = roster_.shapes[leaf.shape]->body;
        bool rests = body->type() == BodyType::kStatic || asleep(body);
        require(rests == (index == &tables_.statics), fault);
      }
      trees ? check_tree(*index) : check_grid(*index);
    }
    require(indexed.count() == shapes_.count(), fault);
    if (trees) check_pairs();
  }

  const Roster& roster_;
  const Tables& tables_;
  Marks sleepers_{size_t(roster_.bodies.size()), "a body sleeps twice"};
  Marks shapes_{size_t(roster_.shapes.size()), "the lists of shapes do not fit the shapes"};
};

}  // namespace

void validate(const Roster& roster, const Tables& tables) { Validator(roster, tables).run(); }

}  // namespace munk

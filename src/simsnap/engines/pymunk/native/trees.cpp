// The bounding-box trees, in both of their layouts.
#include <ranges>

#include "storage.hpp"
#include "tables.hpp"

namespace munk {
namespace {

void read_nodes(const Node* root, IndexTables& out, auto number_of) {
  out.nodes.reserve(2 * out.leaves.size());
  out.boxes.reserve(2 * out.leaves.size());
  Vector<const Node*> pending;
  if (root) pending.push_back(root);
  while (!pending.empty()) {
    const Node* node = pending.back();
    pending.pop_back();
    out.nodes.push_back(node->shape ? number_of(node) : kNone);
    out.boxes.push_back(node->box);
    if (node->shape) continue;
    pending.push_back(node->branch.b);
    pending.push_back(node->branch.a);
  }
}

// Only the pairs in which a leaf comes second are ever walked for collisions, so only theirs is an
// order that matters.
void read_tree(const ListedTree& tree, const ListedTree& statics, const Roster& roster,
               IndexTables& out) {
  out.header = {0, 0, int32_t(tree.stamp), tree.owners_active};
  auto number_of = [&](const Node* node) {
    int index = node->leaf.index, first_dynamic = statics.leaves->count;
    bool is_static = index < first_dynamic && statics.leaves->items[index] == node;
    return is_static ? index : first_dynamic + index;
  };
  out.leaves.reserve(tree.leaves->count);
  for (const Node* node : tree.leaves->all()) {
    out.leaves.push_back({roster.shapes.of(node->shape), int32_t(node->leaf.stamp)});
    for (const Pair* pair = node->leaf.as_b; pair; pair = pair->b.next) {
      out.pairs.push_back(
          {node->leaf.index, number_of(pair->a.leaf), int32_t(pair->closest_features)});
    }
  }
  read_nodes(tree.root, out, [](const Node* node) { return node->leaf.index; });
}

// The engine updates the leaves in the order of their set's table, so its size is state too.
// `leaves` numbers those of both trees; this one's begin at `first`.
void read_tree(const PlainTree& tree, const Numbering<Node>& leaves, int32_t first,
               const Roster& roster, IndexTables& out) {
  out.header = {0, int32_t(tree.leaf_set->size), int32_t(tree.stamp), 0};
  for (int32_t number = 0; number < int32_t(tree.leaf_set->count); ++number) {
    const Node* node = leaves[first + number];
    out.leaves.push_back({roster.shapes.of(node->shape), int32_t(node->leaf.stamp)});
    for (Pair* pair = node->leaf.as_a; pair; pair = pair->thread(node).next) {
      if (pair->b.leaf != node) continue;
      out.pairs.push_back({number, leaves.of(pair->a.leaf), int32_t(pair->closest_features)});
    }
  }
  read_nodes(tree.root, out, [&](const Node* node) { return leaves.of(node) - first; });
}

void write_leaves(ListedTree& tree, const IndexTables& saved, std::span<Node* const> leaves) {
  tree.owners_active = saved.header.owners_active != 0;
  tree.leaves->count = 0;
  SetFiller<Node> set(*tree.leaf_set, SetFiller<Node>::any_size(*tree.leaf_set, leaves.size()));
  for (Node* node : leaves) {
    node->leaf.index = tree.leaves->count;
    push(*tree.leaves, node);
    set.add(node, node->shape->id);
  }
}

void write_leaves(PlainTree& tree, const IndexTables& saved, std::span<Node* const> leaves) {
  unsigned any_size = SetFiller<Node>::any_size(*tree.leaf_set, leaves.size());
  SetFiller<Node> set(*tree.leaf_set, saved.header.set_size ? saved.header.set_size : any_size);
  for (Node* node : std::views::reverse(leaves)) set.add(node, node->shape->id);
}

// Appends the tree's leaves to `all`.
template <class Tree>
void write_nodes(Tree& tree, const Roster& roster, const IndexTables& saved, Blocks& blocks,
                 Vector<Node*>& all) {
  tree.stamp = uint32_t(saved.header.stamp);
  Pool<Node> pool(blocks);
  for (const LeafRow& row : saved.leaves) {
    Node* node = all.emplace_back(pool.make({.shape = roster.shapes[row.shape]}));
    node->leaf = {uint32_t(row.stamp), 0, nullptr, nullptr};
  }
  std::span<Node* const> leaves = std::span(all).last(saved.leaves.size());
  write_leaves(tree, saved, leaves);

  // Read backwards, the order has both children finished before their parent.
  auto owner_of = [](const Node* node) {
    return node->shape ? node->shape->body : node->branch.owner;
  };
  Vector<Node*> finished;
  for (size_t at = saved.nodes.size(); at-- > 0;) {
    if (saved.nodes[at] != kNone) {
      finished.push_back(leaves[saved.nodes[at]]);
    } else {
      Node *a = finished.end()[-1], *b = finished.end()[-2];
      bool one_owner = saved.header.owners_active && owner_of(a) == owner_of(b);
      finished.pop_back();
      finished.back() = a->parent = b->parent =
          pool.make({.branch = {a, b, one_owner ? owner_of(a) : nullptr}});
    }
    finished.back()->box = saved.boxes[at];
  }
  tree.root = finished.empty() ? nullptr : finished.back();
  tree.spare_nodes = pool.spare_list([](Node& node) -> Node*& { return node.parent; });
}

template <class Tree>
void write_both(Space& space, const Roster& roster, const Tables& tables) {
  auto& statics = static_cast<Tree&>(*space.static_index);
  auto& dynamics = static_cast<Tree&>(*space.dynamic_index);
  Blocks static_blocks(*statics.blocks), dynamic_blocks(*dynamics.blocks);
  Vector<Node*> leaves;
  leaves.reserve(tables.statics.leaves.size() + tables.dynamics.leaves.size());
  write_nodes(statics, roster, tables.statics, static_blocks, leaves);
  write_nodes(dynamics, roster, tables.dynamics, dynamic_blocks, leaves);

  Pool<Pair> pool(dynamic_blocks);
  auto write_pairs = [&](const IndexTables& saved, size_t first) {
    constexpr bool kTwoLists = std::is_same_v<Tree, ListedTree>;
    for (const PairRow& row : std::views::reverse(saved.pairs)) {
      Node *a = leaves[row.other], *b = leaves[first + row.leaf];
      Pair *&of_a = a->leaf.as_a, *&of_b = kTwoLists ? b->leaf.as_b : b->leaf.as_a;
      Pair* pair =
          pool.make({{nullptr, a, of_a}, {nullptr, b, of_b}, uint32_t(row.closest_features)});
      if (of_a) (kTwoLists ? of_a->a : of_a->thread(a)).previous = pair;
      if (of_b) (kTwoLists ? of_b->b : of_b->thread(b)).previous = pair;
      of_a = of_b = pair;
    }
  };
  write_pairs(tables.statics, 0);
  write_pairs(tables.dynamics, tables.statics.leaves.size());
  dynamics.spare_pairs = pool.spare_list([](Pair& pair) -> Pair*& { return pair.a.next; });
}

}  // namespace

void read_trees(const Space& space, const Roster& roster, Tables& tables) {
  if (layout.listed) {
    const auto& statics = static_cast<const ListedTree&>(*space.static_index);
    const auto& dynamics = static_cast<const ListedTree&>(*space.dynamic_index);
    read_tree(statics, statics, roster, tables.statics);
    read_tree(dynamics, statics, roster, tables.dynamics);
  } else {
    const auto& statics = static_cast<const PlainTree&>(*space.static_index);
    const auto& dynamics = static_cast<const PlainTree&>(*space.dynamic_index);
    Numbering<Node> leaves(roster.shapes.size());
    for (const PlainTree* tree : {&statics, &dynamics}) {
      tree->leaf_set->each([&](const auto& bin) { leaves.add(bin.item); });
    }
    read_tree(statics, leaves, 0, roster, tables.statics);
    read_tree(dynamics, leaves, int32_t(statics.leaf_set->count), roster, tables.dynamics);
  }
}

void list_tree(const Index& tree, Vector<Shape*>& shapes) {
  if (layout.listed) {
    const auto& listed = static_cast<const ListedTree&>(tree);
    for (Node* node : listed.leaves->all()) shapes.push_back(node->shape);
  } else {
    const auto& plain = static_cast<const PlainTree&>(tree);
    plain.leaf_set->each([&](const auto& bin) { shapes.push_back(bin.item->shape); });
  }
}

void write_trees(Space& space, const Roster& roster, const Tables& tables) {
  (layout.listed ? write_both<ListedTree> : write_both<PlainTree>)(space, roster, tables);
}

}  // namespace munk

// The shape of the trees, or the order in the spatial hash, decides the order of the contacts.
#include <ranges>

#include "storage.hpp"
#include "tables.hpp"

namespace munk {
namespace {

bool uses_trees(const Space& space) { return space.static_index->kind == library.tree_kind; }

void read_tree(const Tree& tree, const Tree& statics, const Roster& roster, IndexTables& out) {
  out.header = {0, 0, int32_t(tree.stamp), tree.owners_active};
  auto number_of = [&](const Node* node) {
    int index = node->leaf.index, first_dynamic = statics.leaves->count;
    bool is_static = index < first_dynamic && statics.leaves->items[index] == node;
    return is_static ? index : first_dynamic + index;
  };
  out.leaves.reserve(tree.leaves->count);
  for (const Node* node : tree.leaves->all()) {
    out.leaves.push_back({roster.shapes.of(node->shape), int32_t(node->leaf.stamp)});
    // Only the list of a pair's second leaf is ever walked for collisions.
    for (const Pair* pair = node->leaf.as_b; pair; pair = pair->b.next) {
      out.pairs.push_back(
          {node->leaf.index, number_of(pair->a.leaf), int32_t(pair->closest_features)});
    }
  }
  out.nodes.reserve(2 * out.leaves.size());
  out.boxes.reserve(2 * out.leaves.size());
  Vector<const Node*> pending;
  if (tree.root) pending.push_back(tree.root);
  while (!pending.empty()) {
    const Node* node = pending.back();
    pending.pop_back();
    out.nodes.push_back(node->shape ? node->leaf.index : kNone);
    out.boxes.push_back(node->box);
    if (node->shape) continue;
    pending.push_back(node->branch.b);
    pending.push_back(node->branch.a);
  }
}

void write_nodes(Tree& tree, const Roster& roster, const IndexTables& saved, Blocks& blocks) {
  tree.stamp = uint32_t(saved.header.stamp);
  tree.owners_active = saved.header.owners_active != 0;

  Pool<Node> pool(blocks);
  tree.leaves->count = 0;
  SetFiller<Node> set(*tree.leaf_set,
                      SetFiller<Node>::any_size(*tree.leaf_set, saved.leaves.size()));
  for (const LeafRow& row : saved.leaves) {
    Node* node = pool.make({.shape = roster.shapes[row.shape]});
    node->leaf = {uint32_t(row.stamp), tree.leaves->count, nullptr, nullptr};
    push(*tree.leaves, node);
    set.add(node, node->shape->id);
  }

  // Read backwards, the order has both children finished before their parent.
  auto owner_of = [](const Node* node) {
    return node->shape ? node->shape->body : node->branch.owner;
  };
  Vector<Node*> finished;
  for (size_t at = saved.nodes.size(); at-- > 0;) {
    if (saved.nodes[at] != kNone) {
      finished.push_back(tree.leaves->items[saved.nodes[at]]);
    } else {
      Node *a = finished.end()[-1], *b = finished.end()[-2];
      bool one_owner = tree.owners_active && owner_of(a) == owner_of(b);
      finished.pop_back();
      finished.back() = a->parent = b->parent =
          pool.make({.branch = {a, b, one_owner ? owner_of(a) : nullptr}});
    }
    finished.back()->box = saved.boxes[at];
  }
  tree.root = finished.empty() ? nullptr : finished.back();
  tree.spare_nodes = pool.spare_list([](Node& node) -> Node*& { return node.parent; });
}

void write_trees(Tree& statics, Tree& dynamics, const Roster& roster, const Tables& tables) {
  Blocks static_blocks(*statics.blocks), dynamic_blocks(*dynamics.blocks);
  write_nodes(statics, roster, tables.statics, static_blocks);
  write_nodes(dynamics, roster, tables.dynamics, dynamic_blocks);

  Pool<Pair> pool(dynamic_blocks);
  auto write_pairs = [&](Tree& tree, const IndexTables& saved) {
    int first_dynamic = statics.leaves->count;
    for (const PairRow& row : std::views::reverse(saved.pairs)) {
      Node* a = row.other < first_dynamic ? statics.leaves->items[row.other]
                                          : dynamics.leaves->items[row.other - first_dynamic];
      Node* b = tree.leaves->items[row.leaf];
      Pair* pair = pool.make(
          {{nullptr, a, a->leaf.as_a}, {nullptr, b, b->leaf.as_b}, uint32_t(row.closest_features)});
      if (pair->a.next) pair->a.next->a.previous = pair;
      if (pair->b.next) pair->b.next->b.previous = pair;
      a->leaf.as_a = b->leaf.as_b = pair;
    }
  };
  write_pairs(statics, tables.statics);
  write_pairs(dynamics, tables.dynamics);
  dynamics.spare_pairs = pool.spare_list([](Pair& pair) -> Pair*& { return pair.a.next; });
}

// The engine walks the handles in table order, so the table's size is state too.
void read_grid(const Grid& grid, const Roster& roster, IndexTables& out) {
  out.header = {grid.cell_count, int32_t(grid.handles->size), int32_t(grid.stamp), 0};
  Numbering<Grid::Handle> handles(grid.handles->count);
  for (auto* chain : std::span(grid.handles->table, grid.handles->size)) {
    for (auto* bin = chain; bin; bin = bin->next) {
      handles.add(bin->item);
      out.leaves.push_back({roster.shapes.of(bin->item->shape), int32_t(bin->item->stamp)});
    }
  }
  for (int32_t cell = 0; cell < grid.cell_count; ++cell) {
    for (const Grid::Bin* bin = grid.cells[cell]; bin; bin = bin->next) {
      if (bin->handle->shape) out.cells.push_back({cell, handles.of(bin->handle)});
    }
  }
}

void write_grid(Grid& grid, const Roster& roster, const IndexTables& saved, double cell_size) {
  if (grid.cell_count == saved.header.cells) {
    std::fill_n(grid.cells, grid.cell_count, nullptr);
  } else {
    std::free(std::exchange(grid.cells, allocate<Grid::Bin*>(saved.header.cells)));
    grid.cell_count = saved.header.cells;
  }
  grid.cell_size = cell_size;
  grid.stamp = uint32_t(saved.header.stamp);

  Blocks blocks(*grid.blocks);
  Pool<Grid::Handle> handle_pool(blocks);
  Vector<Grid::Handle*> handles(saved.leaves.size());
  SetFiller<Grid::Handle> set(*grid.handles, unsigned(saved.header.set_size));
  for (size_t at = handles.size(); at-- > 0;) {
    Shape* shape = roster.shapes[saved.leaves[at].shape];
    handles[at] = handle_pool.make({shape, 1, uint32_t(saved.leaves[at].stamp)});
    set.add(handles[at], shape->id);
  }
  handle_pool.spare_into(*grid.spare_handles);

  Pool<Grid::Bin> bin_pool(blocks);
  for (CellRow row : std::views::reverse(saved.cells)) {
    grid.cells[row.cell] = bin_pool.make({handles[row.leaf], grid.cells[row.cell]});
    ++handles[row.leaf]->holders;
  }
  grid.spare_bins = bin_pool.spare_list([](Grid::Bin& bin) -> Grid::Bin*& { return bin.next; });
}

// The engine has no way back from the hash to trees, so a new space lends its empty indices.
void swap_for_empty_indices(Space& space, bool trees) {
  Space* donor = library.new_space();
  if (!trees) library.use_grid(donor, 1, 1);
  std::swap(space.static_index, donor->static_index);
  std::swap(space.dynamic_index, donor->dynamic_index);
  library.free_space(donor);
}

}  // namespace

void read_broadphase(const Space& space, const Roster& roster, Tables& tables) {
  if (uses_trees(space)) {
    const auto& statics = static_cast<const Tree&>(*space.static_index);
    read_tree(statics, statics, roster, tables.statics);
    read_tree(static_cast<const Tree&>(*space.dynamic_index), statics, roster, tables.dynamics);
  } else {
    const auto& statics = static_cast<const Grid&>(*space.static_index);
    tables.settings.cell_size = statics.cell_size;
    read_grid(statics, roster, tables.statics);
    read_grid(static_cast<const Grid&>(*space.dynamic_index), roster, tables.dynamics);
  }
}

Vector<Shape*> indexed_shapes(const Space& space) {
  Vector<Shape*> shapes;
  for (Index* index : {space.static_index, space.dynamic_index}) {
    if (uses_trees(space)) {
      for (Node* node : static_cast<Tree*>(index)->leaves->all()) shapes.push_back(node->shape);
    } else {
      for (auto* bin = static_cast<Grid*>(index)->handles->newest; bin; bin = bin->older) {
        shapes.push_back(bin->item->shape);
      }
    }
  }
  return shapes;
}

void write_broadphase(Space& space, const Roster& roster, const Tables& tables) {
  bool trees = tables.statics.header.cells == 0;
  if (trees != uses_trees(space)) swap_for_empty_indices(space, trees);
  if (trees) {
    write_trees(static_cast<Tree&>(*space.static_index), static_cast<Tree&>(*space.dynamic_index),
                roster, tables);
  } else {
    double cell_size = tables.settings.cell_size;
    write_grid(static_cast<Grid&>(*space.static_index), roster, tables.statics, cell_size);
    write_grid(static_cast<Grid&>(*space.dynamic_index), roster, tables.dynamics, cell_size);
  }
}

}  // namespace munk

// The shape of the trees, or the order in the spatial hash, decides the order of the contacts.
#include <ranges>

#include "storage.hpp"
#include "tables.hpp"

namespace munk {
namespace {

bool uses_trees(const Space& space) { return space.static_index->kind == library.tree_kind; }

// The engine walks the handles in table order, so the table's size is state too.
void read_grid(const Grid& grid, const Roster& roster, IndexTables& out) {
  out.header = {grid.cell_count, int32_t(grid.handles->size), int32_t(grid.stamp), 0};
  Numbering<Grid::Handle> handles(grid.handles->count);
  grid.handles->each([&](const auto& bin) {
    handles.add(bin.item);
    out.leaves.push_back({roster.shapes.of(bin.item->shape), int32_t(bin.item->stamp)});
  });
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
    read_trees(space, roster, tables);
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
      list_tree(*index, shapes);
    } else {
      const Grid& grid = static_cast<Grid&>(*index);
      grid.handles->each([&](const auto& bin) { shapes.push_back(bin.item->shape); });
    }
  }
  return shapes;
}

void write_broadphase(Space& space, const Roster& roster, const Tables& tables) {
  bool trees = tables.statics.header.cells == 0;
  if (trees != uses_trees(space)) swap_for_empty_indices(space, trees);
  if (trees) {
    write_trees(space, roster, tables);
  } else {
    double cell_size = tables.settings.cell_size;
    write_grid(static_cast<Grid&>(*space.static_index), roster, tables.statics, cell_size);
    write_grid(static_cast<Grid&>(*space.dynamic_index), roster, tables.dynamics, cell_size);
  }
}

}  // namespace munk

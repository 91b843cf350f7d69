// The memory that hangs off an object. Unlike the object, it may move between save and restore.
#pragma once

#include "engine.hpp"

namespace simsnap::ode {

enum class Heap {
  ode,            // dAlloc
  single,         // new
  array,          // new[]
  counted_array,  // new[] of a type with a destructor: the count stands before the items.
  borrowed,       // The user's.
};

// Such buffers are large and seldom change, so snapshots share them.
inline bool has_assets(Kind kind) {
  return kind == Kind::convex || kind == Kind::trimesh_data || kind == Kind::heightfield_data;
}

// Calls `visit(pointer, heap, size)` for each buffer, always in one order, parents first.
// `size` is a function, which is safe to call only while the pointer is valid. `visit` may set
// the pointer, and returns how far it moved it.
template <class Visit>
void each_buffer(const Engine& engine, void* object, Kind kind, Visit&& visit) {
  auto lazy = [&](auto*& pointer, Heap heap, auto size) -> ptrdiff_t {
    void* address = pointer;
    const ptrdiff_t moved = visit(address, heap, [&] { return address ? size_t(size()) : 0; });
    if (moved) pointer = static_cast<std::remove_reference_t<decltype(pointer)>>(address);
    return moved;
  };
  auto buffer = [&](auto*& pointer, Heap heap, size_t size) {
    return lazy(pointer, heap, [size] { return size; });
  };
  auto array = [&](auto& list) {
    buffer(list.items, Heap::ode, list.capacity * sizeof(*list.items));
  };
  auto coherence = [&](auto& list) {
    array(list);
    for (int i = 0; i < list.size; ++i) {
      buffer(list.items[i].triangles, Heap::array, list.items[i].capacity * sizeof(unsigned));
    }
  };

  if (kind == Kind::body) {
    auto* body = static_cast<Body*>(object);
    for (void*& samples : body->samples) buffer(samples, Heap::array, body->sample_count * 32ul);
    return;
  }
  if (is_geom(kind)) {
    auto* geom = static_cast<Geom*>(object);
    buffer(geom->pose, Heap::ode, geom->owns_pose() ? pose_size : 0);
    buffer(geom->offset, Heap::ode, pose_size);
  }
  if (kind == Kind::sweep_space) {
    auto* space = static_cast<SweepSpace*>(object);
    for (auto& list : space->lists) array(list);
    array(space->starts);
    if (ptrdiff_t moved = buffer(space->rank_buffer, Heap::array, space->rank_capacity * 8)) {
      space->ranks = reinterpret_cast<uint32_t*>(reinterpret_cast<uintptr_t>(space->ranks) + moved);
    }
  } else if (kind == Kind::quadtree_space) {
    auto* space = static_cast<QuadtreeSpace*>(object);
    array(space->dirty);
    lazy(space->cursor_path, Heap::ode, [&] { return space->levels() * sizeof(int); });
  } else if (kind == Kind::convex) {
    auto* convex = static_cast<Convex*>(object);
    buffer(convex->planes, Heap::borrowed, convex->plane_count * 32ul);
    buffer(convex->points, Heap::borrowed, convex->point_count * 24ul);
    lazy(convex->polygons, Heap::borrowed, [&] {
      size_t length = 0;
      for (unsigned i = 0; i < convex->plane_count; ++i) length += convex->polygons[length] + 1;
      return length * sizeof(unsigned);
    });
    buffer(convex->edges, Heap::array, convex->edge_count * 8ul);
  } else if (kind == Kind::trimesh) {
    auto* mesh = static_cast<Trimesh*>(object);
    coherence(mesh->spheres);
    coherence(mesh->boxes);
    coherence(mesh->capsules);
  } else if (kind == Kind::heightfield_data) {
    auto* data = static_cast<HeightfieldData*>(object);
    const size_t sample_size = data->sample_type ? 1u << (data->sample_type - 1) : 0;
    buffer(data->heights, data->owns_heights ? Heap::array : Heap::borrowed,
           sample_size * data->width * data->depth);
  } else if (kind == Kind::trimesh_data) {
    auto* data = static_cast<TrimeshData*>(object);
    const size_t triangles = data->triangle_count;
    auto strided = [](size_t count, size_t stride, size_t size) {
      return count ? (count - 1) * stride + size : 0;
    };
    if (buffer(data->vertices, Heap::borrowed,
               strided(data->vertex_count, data->vertex_stride, data->single ? 12 : 24))) {
      data->mesh_vertices = data->vertices;
      data->normals = nullptr;  // Only preprocessing reads them, and they may be gone too.
    }
    if (buffer(data->triangles, Heap::borrowed, strided(triangles, data->triangle_stride, 12))) {
      data->mesh_triangles = data->triangles;
    }
    buffer(data->users_edge_flags, Heap::borrowed, triangles);
    buffer(data->own_edge_flags, Heap::ode, triangles);
    data->angles_view += lazy(data->angles, Heap::ode, [&] {
      const size_t width = engine.angle_widths.at(reinterpret_cast<uintptr_t>(*data->angles));
      return 16 + 8 * width + (triangles - 1) * 3 * width;
    });
    buffer(data->tree, Heap::single, sizeof(Tree));
    if (Tree* tree = data->tree) {
      ptrdiff_t moved = buffer(tree->nodes, Heap::counted_array, tree->count * sizeof(TreeNode));
      for (unsigned i = 0; moved && i < tree->count; ++i) {
        for (uintptr_t& child : tree->nodes[i].children) child += child & 1 ? 0 : moved;
      }
    }
  }
}

}  // namespace simsnap::ode

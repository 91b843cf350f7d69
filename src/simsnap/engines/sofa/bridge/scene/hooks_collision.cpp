// Collision models, their bounding trees, and the points that contacts map onto them.
#include <sofa/component/collision/geometry/CubeCollisionModel.h>
#include <sofa/component/collision/geometry/LineCollisionModel.h>
#include <sofa/component/collision/geometry/PointCollisionModel.h>
#include <sofa/component/collision/geometry/TriangleCollisionModel.h>
#include <sofa/component/mapping/linear/BarycentricMappers/BarycentricMapperMeshTopology.h>

#include "hooks.hpp"

namespace simsnap {
namespace {

using namespace sofa::component::collision::geometry;
using sofa::core::CollisionElementIterator;
using sofa::core::CollisionModel;
using sofa::defaulttype::Vec3Types;
using sofa::type::Vec3;

// A tree is sorted once, from the positions at the time, and that sets the order of contacts.
void archive_tree_level(CubeCollisionModel& level, Archive& archive) {
  struct Range {
    int32_t levels_down;  // -1 for no model
    uint32_t begin, end;
  };
  struct Links {
    Range cells, children;
  };
  struct Box {
    Vec3 low, high, cone_axis;
    SReal cone_angle;
  };
  std::vector<CollisionModel*> below;
  for (CollisionModel* each = &level; each; each = each->getNext()) below.push_back(each);
  auto range_of = [&](const auto& pair) {
    return Range{index_in(below, pair.first.getCollisionModel()), pair.first.getIndex(),
                 pair.second.getIndex()};
  };
  auto pair_of = [&](Range range) {
    auto* model = range.levels_down < 0 ? nullptr : at_index(below, range.levels_down, "cells");
    return std::pair(CollisionElementIterator(model, range.begin),
                     CollisionElementIterator(model, range.end));
  };
  std::vector<Links> links;
  std::vector<Box> boxes;
  for (const auto& cell : level.elems) {
    links.push_back({range_of(cell.subcells), range_of(cell.children)});
    boxes.push_back({cell.minBBox, cell.maxBBox, cell.coneAxis, cell.coneAngle});
  }
  archive.cover(level.elems);
  archive.list<int32_t>("cells", links);
  archive.list<SReal>("boxes", boxes);
  archive.list("cell of element", level.parentOf);
  if (!archive.loading()) return;
  Archive::require(links.size() == boxes.size() && links.size() == level.size, "cells");
  level.elems.clear();
  for (size_t i = 0; i < links.size(); ++i) {
    auto [first, last] = pair_of(links[i].cells);
    Archive::require(!first.model || dynamic_cast<CubeCollisionModel*>(first.model), "cells");
    auto [low, high, axis, angle] = boxes[i];
    level.elems.push_back(
        {low, high, {Cube(first), Cube(last)}, pair_of(links[i].children), axis, angle});
  }
}

void archive_triangles(TriangleCollisionModel<Vec3Types>& model, Archive& archive) {
  archive.list<SReal>("normals", model.m_normals);
  archive.list<uint32_t>("triangles of quads", model.m_internalTriangles);
  archive.value("needs update", model.m_needsUpdate);
  archive.value("topology revision", model.m_topologyRevision);
  archive.cover(model.m_triangles);
  if (archive.loading() && model.m_topology && model.m_triangles != &model.m_internalTriangles) {
    model.m_triangles = &model.m_topology->getTriangles();
  }
}

template <class Points>
void archive_mapped_points(const std::string& name, Points& points, Archive& archive) {
  constexpr size_t dimensions = sizeof points[0].baryCoords / sizeof(SReal);
  std::vector<std::array<SReal, 1 + dimensions>> rows;
  for (const auto& point : points) {
    rows.push_back({SReal(point.in_index)});
    std::copy_n(&point.baryCoords[0], dimensions, &rows.back()[1]);
  }
  archive.cover(points);
  archive.template list<SReal>(name, rows);
  if (!archive.loading()) return;
  points.resize(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    points[i].in_index = rows[i][0];
    std::copy_n(&rows[i][1], dimensions, &points[i].baryCoords[0]);
  }
}

}  // namespace

// A model gets the levels of its tree once it has elements, which may be after the first step.
void archive_tree_depths(Archive& archive) {
  std::vector<CollisionModel*> models = archive.graph.all<CollisionModel>();
  std::erase_if(models, [](CollisionModel* model) { return model->getMaster(); });
  std::vector<uint32_t> depths;
  for (CollisionModel* model : models) {
    depths.push_back(model->getSlaves().size());
    archive.cover(model->l_slaves, model->previous);
  }
  archive.list("tree depths", depths);
  if (!archive.loading()) return;
  Archive::require(depths.size() == models.size(), "tree depths");
  for (size_t i = 0; i < models.size(); ++i) {
    Archive::require(depths[i] < most_vectors, "tree depths");
    CollisionModel* level = models[i];
    for (uint32_t k = 0; k < depths[i] && models[i]->getSlaves().size() < depths[i]; ++k)
      level = level->createPrevious<CubeCollisionModel>();
  }
}

void archive_collision(Base& object, Archive& archive) {
  when<CollisionModel>(object, [&](auto& model) { archive.value("element count", model.size); });
  when<CubeCollisionModel>(object, [&](auto& level) { archive_tree_level(level, archive); });
  when<TriangleCollisionModel<Vec3Types>>(object,
                                          [&](auto& model) { archive_triangles(model, archive); });
  when<LineCollisionModel<Vec3Types>>(object, [&](auto& model) {
    archive.list<uint32_t>("lines", model.elems);
    archive.value("needs update", model.needsUpdate);
    archive.value("topology revision", model.meshRevision);
  });
  when<PointCollisionModel<Vec3Types>>(
      object, [&](auto& model) { archive.list<SReal>("normals", model.normals); });
  using sofa::component::mapping::linear::BarycentricMapperMeshTopology;
  when<BarycentricMapperMeshTopology<Vec3Types, Vec3Types>>(object, [&](auto& mapper) {
    if (mapper.m_toTopology) return;  // A mesh of the scene file, which is mapped once.
    archive_mapped_points("points on lines", mapper.m_map1d, archive);
    archive_mapped_points("points on faces", mapper.m_map2d, archive);
    archive_mapped_points("points in cells", mapper.m_map3d, archive);
  });
}

}  // namespace simsnap

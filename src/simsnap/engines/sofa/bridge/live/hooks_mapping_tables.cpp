// What mappings compute from the positions at the time of their `init`, and regions from their Data.
#include <sofa/component/engine/select/BoxROI.h>
#include <sofa/component/mapping/linear/BarycentricMappers/BarycentricMapperMeshTopology.h>
#include <sofa/component/mapping/linear/BarycentricMappers/BarycentricMapperRegularGridTopology.h>
#include <sofa/component/mapping/linear/BarycentricMappers/BarycentricMapperSparseGridTopology.h>
#include <sofa/component/mapping/linear/BarycentricMappers/BarycentricMapperTopologyContainer.h>
#include <sofa/component/mapping/linear/BeamLinearMapping.h>
#include <sofa/component/mapping/linear/SkinningMapping.h>
#include <sofa/component/mapping/nonlinear/RigidMapping.h>

#include "hooks.hpp"
#include "live_hooks.hpp"

namespace simsnap {
namespace {

using namespace sofa::component::mapping::linear;
using namespace sofa::core::topology;
using sofa::defaulttype::Rigid3Types;
using sofa::defaulttype::Vec3Types;
using Mapper = BarycentricMapper<Vec3Types, Vec3Types>;
template <class Point, class Element>
using OnSet = BarycentricMapperTopologyContainer<Vec3Types, Vec3Types, Point, Element>;

template <class Point>
void archive_points(const std::string& name, std::vector<Point>& points, Archive& archive) {
  constexpr size_t dimensions = sizeof points[0].baryCoords / sizeof(SReal);
  std::vector<std::array<SReal, 1 + dimensions>> rows;
  for (const Point& point : points) {
    rows.push_back({SReal(point.in_index)});
    std::copy_n(&point.baryCoords[0], dimensions, &rows.back()[1]);
  }
  archive.list<SReal>(name, rows);
  if (!archive.loading()) return;
  points.resize(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    points[i].in_index = rows[i][0];
    std::copy_n(&rows[i][1], dimensions, &points[i].baryCoords[0]);
  }
}

void archive_mapper(Base& object, Archive& archive) {
  when<BarycentricMapperMeshTopology<Vec3Types, Vec3Types>>(object, [&](auto& mapper) {
    if (is_in_contact_node(object)) return;
    archive_points("mesh on lines", mapper.m_map1d, archive);
    archive_points("mesh on faces", mapper.m_map2d, archive);
    archive_points("mesh in cells", mapper.m_map3d, archive);
    mapper.m_updateJ |= archive.loading();
  });
  when<BarycentricMapperRegularGridTopology<Vec3Types, Vec3Types>,
       BarycentricMapperSparseGridTopology<Vec3Types, Vec3Types>>(object, [&](auto& mapper) {
    archive_points("mesh in cells", mapper.m_map, archive);
    mapper.m_updateJ |= archive.loading();
  });
}

}  // namespace

void archive_mapping_tables(Base& object, Archive& archive) {
  archive_mapper(object, archive);
  when<OnSet<Mapper::MappingData1D, Edge>, OnSet<Mapper::MappingData2D, Triangle>,
       OnSet<Mapper::MappingData2D, Quad>, OnSet<Mapper::MappingData3D, Tetrahedron>,
       OnSet<Mapper::MappingData3D, Hexahedron>>(object, [&](auto& mapper) {
    archive_points("mesh in elements", *mapper.d_map.m_value.beginEdit(), archive);
    mapper.m_updateJ |= archive.loading();
  });
  when<BeamLinearMapping<Rigid3Types, Vec3Types>>(object, [&](auto& mapping) {
    archive.template list<SReal>("points on beams", mapping.points);
    archive.list("lengths of beams", mapping.beamLength);
  });
  when<SkinningMapping<Rigid3Types, Vec3Types>>(object, [&](auto& mapping) {
    archive.template rows<SReal>("points on bones", mapping.f_localPos);
  });
  // These are of the last time that it was applied. The user may have moved the body since.
  using namespace sofa::defaulttype;
  using sofa::component::mapping::nonlinear::RigidMapping;
  when<RigidMapping<Rigid3Types, Vec3Types>, RigidMapping<Rigid3Types, Rigid3Types>,
       RigidMapping<Rigid2Types, Vec2Types>>(object, [&](auto& mapping) {
    if (is_in_contact_node(object)) return;
    archive.template list<SReal>("rotated points", mapping.m_rotatedPoints);
    mapping.m_updateJ |= archive.loading();
  });
  using sofa::component::engine::select::boxroi::BoxROI;
  when<BoxROI<Vec3Types>, BoxROI<Rigid3Types>>(object, [&](auto& region) {
    archive.template list<SReal>("oriented boxes", region.m_orientedBoxes);
  });
}

}  // namespace simsnap

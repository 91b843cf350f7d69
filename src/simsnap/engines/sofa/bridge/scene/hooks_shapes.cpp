// The rarer collision models, and the engines that match or select a shape.
#include <sofa/component/collision/geometry/TetrahedronCollisionModel.h>
#include <sofa/component/collision/geometry/TriangleOctreeCollisionModel.h>
#include <sofa/component/engine/analyze/ShapeMatching.h>
#include <sofa/component/engine/select/BaseROI.h>

#include "hooks.hpp"

namespace simsnap {

void point_at_tetrahedra(const Tetrahedra*& pointer, sofa::core::topology::BaseMeshTopology* mesh) {
  BaseData* data = mesh ? mesh->findData("tetrahedra") : nullptr;
  auto* now = data ? static_cast<const Tetrahedra*>(DataView(*data).address()) : nullptr;
  // Elements made from hexahedra are the component's own.
  if (now && (!now->empty() || !mesh->getNbHexahedra())) pointer = now;
}

void archive_shapes(Base& object, Archive& archive) {
  using namespace sofa::component::collision::geometry;
  when<TetrahedronCollisionModel>(object, [&](auto& model) {
    archive.list<SReal>("frames", model.elems);
    archive.value("topology revision", model.m_topologyRevision);
    archive.cover(model.tetra);
    if (archive.loading()) point_at_tetrahedra(model.tetra, model.m_topology);
  });
  when<TriangleOctreeCollisionModel>(object, [&](auto& model) {
    archive.list<SReal>("point normals", model.pNorms);
    // Each step drops the octree, and builds one if it needs one.
    archive.cover(model.octreeRoot, model.octreeTriangles, model.octreePos);
  });
  when_3d<sofa::component::engine::select::BaseROI>(object, [&](auto& region) {
    // SOFA fills these outputs but does not register them, so nothing can read them.
    archive.cover(region.d_quadsOutROI, region.d_quadOutIndices, region.d_hexahedraOutROI,
                  region.d_hexahedronOutIndices);
  });
  using sofa::component::engine::analyze::ShapeMatching;
  when<ShapeMatching<sofa::defaulttype::Vec3Types>>(object, [&](auto& engine) {
    archive.value("point count", engine.oldRestPositionSize);
    archive.value("weight in use", engine.oldfixedweight);
    archive.list("clusters of point", engine.nbClust);
    archive.list("cluster weights", engine.W);
    archive.list<SReal>("rest centres", engine.Xcm0);
    archive.list<SReal>("inverse moments", engine.Qxinv);
    archive.list<SReal>("centres", engine.Xcm);
    archive.list<SReal>("transforms", engine.T);
  });
}

}  // namespace simsnap

// What finite elements compute from their material and rest shape, and a cut or a parameter can
// make them compute again. The tables then hold the parameters of that moment, not today's.
#include <sofa/component/solidmechanics/fem/elastic/FastTetrahedralCorotationalForceField.h>
#include <sofa/component/solidmechanics/fem/elastic/HexahedronFEMForceField.h>
#include <sofa/component/solidmechanics/fem/elastic/TetrahedronFEMForceField.h>
#include <sofa/component/solidmechanics/fem/elastic/TriangleFEMForceField.h>
#include <sofa/component/solidmechanics/fem/elastic/TriangularFEMForceField.h>
#include <sofa/component/solidmechanics/fem/hyperelastic/StandardTetrahedralFEMForceField.h>
#include <sofa/component/solidmechanics/fem/hyperelastic/TetrahedronHyperelasticityFEMForceField.h>

#include "hooks.hpp"
#include "host.hpp"

namespace simsnap {
namespace {

using namespace sofa::component::solidmechanics::fem::elastic;
using namespace sofa::component::solidmechanics::fem::hyperelastic;
using sofa::defaulttype::Vec3Types;
using sofa::type::Vec3;

// The tables are large, so a tree has them only if they may differ from those of the loaded scene.
template <class Fem>
bool archive_method(Fem& fem, bool may_differ, Archive& archive) {
  archive.value("topology changed", fem.needUpdateTopology);
  archive.cover(fem.m_potentialEnergy, fem._stiffnesses);
  may_differ |= fem.d_initialPoints.getCounter() > 1;  // Each `reinit` writes it.
  may_differ |= typeid(fem) != typeid(Fem);            // A subclass may write them at any time.
  if (!archive.wants("element method", may_differ || !loads_scene_again())) return false;
  archive.value("element method", fem.method);
  archive.list<SReal>("element rest shapes", fem._rotatedInitialElements);
  return true;
}

void archive_tetrahedra(TetrahedronFEMForceField<Vec3Types>& fem, Archive& archive) {
  archive.cover(fem.m_rotations, fem.updateVonMisesStress, fem.elemDisplacements);
  bool may_differ = was_ever_on(fem.d_updateStiffness) ||
                    was_ever_on(fem.d_updateStiffnessMatrix) || was_ever_on(fem.d_assembling);
  if (!archive_method(fem, may_differ, archive)) return;
  archive.list<SReal>("element materials", fem.materialsStiffnesses);
  archive.list<SReal>("element strains", fem.strainDisplacements);
  archive.list<SReal>("element rest rotations", fem._initialRotations);
  archive.list<SReal>("element rest transforms", fem._initialTransformation);
  archive.list<SReal>("element shape functions", fem.elemShapeFun);
  archive.list("element lambdas", fem.elemLambda);
  archive.list("element mus", fem.elemMu);
  archive.list("element at each point", fem._rotationIdx);
  archive.value("rest volume", fem.m_restVolume);
  archive.cover(fem._indexedElements);
  if (archive.loading()) point_at_tetrahedra(fem._indexedElements, fem.l_topology);
}

void archive_hexahedra(HexahedronFEMForceField<Vec3Types>& fem, Archive& archive) {
  if (!archive_method(fem, false, archive)) return;
  archive.list<SReal>("element materials", fem._materialsStiffnesses);
  archive.list<SReal>("element rest rotations", fem._initialrotations);
}

// The principal direction of stress is a mean over the last steps.
void archive_directions(TriangularFEMForceField<Vec3Types>& fem, Archive& archive) {
  std::vector<sofa::type::vector<Vec3>> rows;
  for (const auto& entry : fem.d_triangleInfo.m_value.getValue())
    rows.push_back(entry.lastNStressDirection);
  archive.rows<SReal>("last stress directions", rows);
  if (!archive.loading()) return;
  auto& entries = *fem.d_triangleInfo.m_value.beginEdit();
  Archive::require(rows.size() == entries.size(), "last stress directions");
  for (size_t i = 0; i < rows.size(); ++i) entries[i].lastNStressDirection = rows[i];
}

// These entries have virtual functions. Each step writes all of an entry but its rest shape.
template <class Entries, class Shape, class Number>
void archive_rest_shapes(Entries& data, Shape vectors, Number volume, Number scale,
                         Archive& archive) {
  struct Rest {
    std::array<Vec3, 4> vectors;
    SReal volume, scale;
  };
  std::vector<Rest> all;
  for (const auto& entry : data.m_value.getValue())
    all.push_back({std::to_array(entry.*vectors), entry.*volume, entry.*scale});
  archive.list<SReal>("element shape vectors", all);
  if (!archive.loading()) return;
  auto& entries = *data.m_value.beginEdit();
  entries.resize(all.size());
  for (size_t i = 0; i < all.size(); ++i) {
    std::ranges::copy(all[i].vectors, entries[i].*vectors);
    entries[i].*volume = all[i].volume;
    entries[i].*scale = all[i].scale;
  }
}

}  // namespace

void archive_elements(Base& object, Archive& archive) {
  when<TetrahedronFEMForceField<Vec3Types>>(object,
                                            [&](auto& fem) { archive_tetrahedra(fem, archive); });
  when<HexahedronFEMForceField<Vec3Types>>(object,
                                           [&](auto& fem) { archive_hexahedra(fem, archive); });
  when<TriangleFEMForceField<Vec3Types>>(
      object, [&](auto& fem) { archive.cover(fem._strainDisplacements, fem._rotations); });
  when<TriangularFEMForceField<Vec3Types>>(object,
                                           [&](auto& fem) { archive_directions(fem, archive); });
  when<FastTetrahedralCorotationalForceField<Vec3Types>>(
      object, [&](auto& fem) { archive.cover(fem.updateMatrix); });
  when<TetrahedronHyperelasticityFEMForceField<Vec3Types>>(object, [&]<class Fem>(Fem& fem) {
    using Entry = Fem::TetrahedronRestInformation;
    archive_rest_shapes(fem.m_tetrahedronInfo, &Entry::m_shapeVector, &Entry::m_restVolume,
                        &Entry::m_volScale, archive);
    archive.cover(fem.m_updateMatrix, fem.m_myMaterial);
  });
  when<StandardTetrahedralFEMForceField<Vec3Types>>(object, [&]<class Fem>(Fem& fem) {
    using Entry = Fem::TetrahedronRestInformation;
    archive_rest_shapes(fem.tetrahedronInfo, &Entry::shapeVector, &Entry::restVolume,
                        &Entry::volScale, archive);
    archive.cover(fem.updateMatrix, fem.myMaterial, fem.myposition);
  });
}

}  // namespace simsnap

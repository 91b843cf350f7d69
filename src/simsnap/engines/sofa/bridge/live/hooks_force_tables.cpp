// What force fields compute from their material and rest shape, besides what
// ../scene/hooks_elements.cpp holds.
#include <sofa/component/solidmechanics/fem/elastic/FastTetrahedralCorotationalForceField.h>
#include <sofa/component/solidmechanics/fem/elastic/HexahedralFEMForceField.h>
#include <sofa/component/solidmechanics/fem/elastic/TetrahedralCorotationalFEMForceField.h>
#include <sofa/component/solidmechanics/fem/elastic/TetrahedronFEMForceField.h>
#include <sofa/component/solidmechanics/fem/elastic/TriangleFEMForceField.h>
#include <sofa/component/solidmechanics/fem/elastic/TriangularFEMForceField.h>
#include <sofa/component/solidmechanics/fem/hyperelastic/StandardTetrahedralFEMForceField.h>
#include <sofa/component/solidmechanics/fem/hyperelastic/TetrahedronHyperelasticityFEMForceField.h>
#include <sofa/component/solidmechanics/spring/RestShapeSpringsForceField.h>
#include <sofa/component/solidmechanics/spring/TriangularBiquadraticSpringsForceField.h>
#include <sofa/component/solidmechanics/spring/TriangularQuadraticSpringsForceField.h>
#include <sofa/component/solidmechanics/tensormass/TetrahedralTensorMassForceField.h>
#include <sofa/component/solidmechanics/tensormass/TriangularTensorMassForceField.h>

#include "hooks.hpp"
#include "live_hooks.hpp"

namespace simsnap {
namespace {

using namespace sofa::component::solidmechanics::fem::elastic;
using namespace sofa::component::solidmechanics::fem::hyperelastic;
using namespace sofa::component::solidmechanics::spring;
using namespace sofa::component::solidmechanics::tensormass;
using sofa::defaulttype::Rigid3Types;
using sofa::defaulttype::Vec3Types;

}  // namespace

void archive_force_tables(Base& object, Archive& archive) {
  when<TetrahedralCorotationalFEMForceField<Vec3Types>, HexahedralFEMForceField<Vec3Types>,
       TriangleFEMForceField<Vec3Types>, TriangularFEMForceField<Vec3Types>>(
      object, [&](auto& fem) { archive.value("method in use", fem.method); });
  when<FastTetrahedralCorotationalForceField<Vec3Types>>(object, [&](auto& fem) {
    archive.template value<int32_t>("method in use", fem.m_decompositionMethod);
    archive.template list<SReal>("rest points", fem._initialPoints);
  });
  when<TetrahedronFEMForceField<Vec3Types>>(
      object, [&](auto& fem) { archive.value("stress is outdated", fem.updateVonMisesStress); });
  when<TriangleFEMForceField<Vec3Types>>(object, [&](auto& fem) {
    archive.list<SReal>("materials", fem._materialsStiffnesses);
    archive.list<SReal>("rest elements", fem._rotatedInitialElements);
    archive.list<SReal>("strain displacements", fem._strainDisplacements);
  });
  when<TetrahedronHyperelasticityFEMForceField<Vec3Types>,
       StandardTetrahedralFEMForceField<Vec3Types>>(object, [&](auto& fem) {
    archive.list("material", fem.globalParameters.parameterArray);
    archive.template list<SReal>("fibres", fem.globalParameters.anisotropyDirection);
  });
  when<TetrahedronHyperelasticityFEMForceField<Vec3Types>>(
      object, [&](auto& fem) { archive.list<SReal>("rest points", fem.m_initialPoints); });
  when<StandardTetrahedralFEMForceField<Vec3Types>, TetrahedralTensorMassForceField<Vec3Types>,
       TriangularTensorMassForceField<Vec3Types>>(
      object, [&](auto& fem) { archive.template list<SReal>("rest points", fem._initialPoints); });
  when<TriangularQuadraticSpringsForceField<Vec3Types>, TetrahedralTensorMassForceField<Vec3Types>,
       TriangularBiquadraticSpringsForceField<Vec3Types>,
       TriangularTensorMassForceField<Vec3Types>>(object, [&](auto& fem) {
    archive.value("lambda in use", fem.lambda);
    archive.value("mu in use", fem.mu);
  });
  when<RestShapeSpringsForceField<Vec3Types>, RestShapeSpringsForceField<Rigid3Types>>(
      object, [&](auto& springs) {
        archive.template list<SReal>("pivots", springs.m_pivots);
        archive.value("has external shape", springs.useRestMState);
      });
}

}  // namespace simsnap

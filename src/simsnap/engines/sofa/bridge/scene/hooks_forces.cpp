// Pressures, torques and springs. What is only covered, `addForce` writes before anything reads it.
#include <sofa/component/mechanicalload/OscillatingTorsionPressureForceField.h>
#include <sofa/component/mechanicalload/SurfacePressureForceField.h>
#include <sofa/component/mechanicalload/TaitSurfacePressureForceField.h>
#include <sofa/component/mechanicalload/TorsionForceField.h>
#include <sofa/component/solidmechanics/spring/AngularSpringForceField.h>
#include <sofa/component/solidmechanics/spring/FrameSpringForceField.h>
#include <sofa/component/solidmechanics/spring/GearSpringForceField.h>
#include <sofa/component/solidmechanics/spring/JointSpringForceField.h>
#include <sofa/component/solidmechanics/spring/PolynomialRestShapeSpringsForceField.h>
#include <sofa/component/solidmechanics/spring/PolynomialSpringsForceField.h>
#include <sofa/component/solidmechanics/spring/RestShapeSpringsForceField.h>
#include <sofa/component/solidmechanics/spring/VectorSpringForceField.h>

#include "hooks.hpp"

namespace simsnap {
namespace {

using namespace sofa::component::mechanicalload;
using namespace sofa::component::solidmechanics::spring;
using namespace sofa::defaulttype;

void archive_loads(Base& object, Archive& archive) {
  when_3d<SurfacePressureForceField>(object, [&](auto& load) {
    archive.value<int32_t>("pulse direction", load.state);
    archive.value("pulse pressure", load.m_pulseModePressure);
    archive.cover(load.m_f, load.derivTriNormalValues, load.derivTriNormalIndices);
  });
  when<TaitSurfacePressureForceField<Vec3Types>>(object, [&](auto& load) {
    archive.value("topology revision", load.lastTopologyRevision);
    archive.cover(load.gradV);
  });
  when<OscillatingTorsionPressureForceField<Vec3Types>>(object, [&](auto& load) {
    archive.list<SReal>("moment directions", load.momentDir);  // Kept for a point on the axis.
    archive.cover(load.vecFromCenter, load.distFromCenter, load.rotationAngle);
  });
  when_3d<TorsionForceField>(object,
                             [&](auto& load) { archive.value<SReal>("unit axis", load.m_u); });
}

void archive_springs(Base& object, Archive& archive) {
  auto anchored = [&](auto& springs) {
    archive.list("spring points", springs.m_indices);
    archive.list("spring anchors", springs.m_ext_indices);
  };
  when_3d<RestShapeSpringsForceField>(object, anchored);
  when<RestShapeSpringsForceField<Vec1Types>>(object, anchored);
  when<PolynomialRestShapeSpringsForceField<Vec3Types>>(object, [&](auto& springs) {
    anchored(springs);
    archive.cover(springs.m_differential, springs.m_directionSpringLength, springs.m_strainValue,
                  springs.m_weightedCoordinateDifference, springs.m_coordinateSquaredNorm);
  });
  when<PolynomialSpringsForceField<Vec3Types>>(object, [&](auto& springs) {
    archive.list("first points", springs.m_firstObjectIndices);
    archive.list("second points", springs.m_secondObjectIndices);
    archive.list("rest lengths", springs.m_initialSpringLength);
    archive.list("lengths to measure", springs.m_computeSpringsZeroLength);
    archive.cover(springs.m_differential, springs.m_springLength, springs.m_strainValue,
                  springs.m_weightedCoordinateDifference, springs.m_strainSign);
  });
  when<AngularSpringForceField<Rigid3Types>>(
      object, [&](auto& springs) { archive.list("stiffnesses in use", springs.k); });
  when<FrameSpringForceField<Rigid3Types>>(
      object, [&](auto& springs) { archive.cover(springs.springRef, springs.m_potentialEnergy); });
  when<JointSpringForceField<Rigid3Types>, GearSpringForceField<Rigid3Types>,
       VectorSpringForceField<Vec3Types>>(
      object, [&](auto& springs) { archive.cover(springs.m_potentialEnergy); });
}

}  // namespace

void archive_forces(Base& object, Archive& archive) {
  archive_loads(object, archive);
  archive_springs(object, archive);
}

}  // namespace simsnap

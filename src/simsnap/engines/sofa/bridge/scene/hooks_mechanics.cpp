// Cached rotations, plastic strain, warm starts and key-frame cursors.
#include <sofa/component/constraint/lagrangian/model/BilateralLagrangianConstraint.h>
#include <sofa/component/constraint/lagrangian/model/FixedLagrangianConstraint.h>
#include <sofa/component/constraint/lagrangian/model/UnilateralLagrangianConstraint.h>
#include <sofa/component/constraint/lagrangian/solver/LCPConstraintSolver.h>
#include <sofa/component/constraint/projective/LinearMovementProjectiveConstraint.h>
#include <sofa/component/constraint/projective/LinearVelocityProjectiveConstraint.h>
#include <sofa/component/constraint/projective/PartialLinearMovementProjectiveConstraint.h>
#include <sofa/component/mechanicalload/ConstantForceField.h>
#include <sofa/component/mechanicalload/LinearForceField.h>
#include <sofa/component/solidmechanics/fem/elastic/HexahedronFEMForceField.h>
#include <sofa/component/solidmechanics/fem/elastic/TetrahedronFEMForceField.h>
#include <sofa/component/solidmechanics/fem/elastic/TriangularFEMForceField.h>

#include "hooks.hpp"
#include "series.hpp"

namespace simsnap {
namespace {

using namespace sofa::component::constraint::lagrangian::model;
using namespace sofa::component::constraint::projective;
using namespace sofa::component::solidmechanics::fem::elastic;
using sofa::component::constraint::lagrangian::solver::LCPConstraintSolver;
using sofa::component::mechanicalload::ConstantForceField;
using sofa::component::mechanicalload::LinearForceField;
using sofa::defaulttype::Vec3Types;

void archive_warm_start(LCPConstraintSolver& solver, Archive& archive) {
  struct Line {
    int64_t constraint, lines_per_contact, contact, line;
  };
  auto constraints = archive.graph.all<sofa::core::behavior::BaseLagrangianConstraint>();
  std::vector<Line> lines;
  for (size_t i = 0; i < constraints.size(); ++i) {
    auto found = solver._previousConstraints.find(constraints[i]);
    if (found == solver._previousConstraints.end()) continue;
    for (auto [contact, line] : found->second.persistentToConstraintIdMap) {
      if (line >= 0) lines.push_back({int64_t(i), found->second.nbLines, contact, line});
    }
  }
  archive.list("previous forces", solver._previousForces);
  archive.list<int64_t>("previous lines", lines);
  if (!archive.loading()) return;
  solver._previousConstraints.clear();
  for (auto [constraint, lines_per_contact, contact, line] : lines) {
    auto& block = solver._previousConstraints[at_index(constraints, constraint, "previous lines")];
    block.nbLines = lines_per_contact;
    block.persistentToConstraintIdMap[contact] = line;
  }
}

// Each entry ends with a list of directions to draw, which keeps it from being copied as bytes.
void archive_triangles(TriangularFEMForceField<Vec3Types>& fem, Archive& archive) {
  using Entry = TriangularFEMForceField<Vec3Types>::TriangleInformation;
  using Numbers = std::array<SReal, offsetof(Entry, lastNStressDirection) / sizeof(SReal)>;
  std::vector<Numbers> numbers;
  for (const Entry& entry : fem.d_triangleInfo.m_value.getValue()) {
    std::memcpy(&numbers.emplace_back(), &entry, sizeof(Numbers));
  }
  archive.list<SReal>("triangles", numbers);
  if (!archive.loading()) return;
  auto& entries = *fem.d_triangleInfo.m_value.beginEdit();
  entries.resize(numbers.size());
  for (size_t i = 0; i < numbers.size(); ++i)
    std::memcpy(&entries[i], &numbers[i], sizeof(Numbers));
}

template <class Value>
void archive_key_frames(SReal& from, SReal& to, Value& before, Value& after, Archive& archive) {
  archive.value("previous key time", from);
  archive.value("next key time", to);
  archive.value<SReal>("previous key", before);
  archive.value<SReal>("next key", after);
}

void archive_cursors(Base& object, Archive& archive) {
  auto movement = [&](auto& each) {
    archive_key_frames(each.prevT, each.nextT, each.prevM, each.nextM, archive);
    archive.list<SReal>("start positions", each.x0);
    archive.value("time", each.currentTime);
    archive.value("finished", each.finished);
  };
  when_3d<LinearMovementProjectiveConstraint>(object, movement);
  when_3d<PartialLinearMovementProjectiveConstraint>(object, movement);
  when_3d<LinearVelocityProjectiveConstraint>(object, [&](auto& each) {
    archive_key_frames(each.m_prevT, each.m_nextT, each.m_prevV, each.m_nextV, archive);
    archive.list<SReal>("start positions", each.m_x0);
    archive.list<SReal>("previous positions", each.m_xP);
    archive.value("finished", each.m_finished);
  });
  when_3d<LinearForceField>(object, [&](auto& each) {
    archive_key_frames(each.prevT, each.nextT, each.prevF, each.nextF, archive);
  });
}

}  // namespace

void archive_mechanics(Base& object, Archive& archive) {
  when<TetrahedronFEMForceField<Vec3Types>>(object, [&](auto& fem) {
    archive.list<SReal>("rotations", fem.rotations);
    archive.list<SReal>("plastic strains", fem._plasticStrains);
  });
  when<HexahedronFEMForceField<Vec3Types>>(
      object, [&](auto& fem) { archive.list<SReal>("rotations", fem._rotations); });
  when<TriangularFEMForceField<Vec3Types>>(object,
                                           [&](auto& fem) { archive_triangles(fem, archive); });
  when_3d<BilateralLagrangianConstraint>(object, [&](auto& constraint) {
    archive.list<SReal>("previous forces", constraint.prevForces);
    archive.cover(constraint.m_violation, constraint.cid);
  });
  when_3d<FixedLagrangianConstraint>(object, [&](auto& constraint) {
    archive.list<SReal>("previous forces", constraint.m_prevForces);
    archive.cover(constraint.m_cid);
  });
  when<UnilateralLagrangianConstraint<Vec3Types>>(
      object, [&](auto& constraint) { archive.value("integrated", constraint.yetIntegrated); });
  when<LCPConstraintSolver>(object, [&](auto& solver) { archive_warm_start(solver, archive); });
  when_3d<ConstantForceField>(object, [&](auto& force) {
    archive.value("point count", force.m_systemSize);
    archive.value("uses total force", force.m_isTotalForceUsed);
  });
  archive_cursors(object, archive);
}

}  // namespace simsnap

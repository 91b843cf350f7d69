// What constraints remember of earlier steps, or compute again after a cut.
#include <sofa/component/constraint/lagrangian/correction/PrecomputedConstraintCorrection.h>
#include <sofa/component/constraint/projective/AttachProjectiveConstraint.h>
#include <sofa/component/constraint/projective/FixedRotationProjectiveConstraint.h>
#include <sofa/component/constraint/projective/LineProjectiveConstraint.h>

#include "hooks.hpp"

namespace simsnap {
namespace {

using namespace sofa::component::constraint::projective;
using namespace sofa::defaulttype;
using sofa::component::constraint::lagrangian::correction::PrecomputedConstraintCorrection;

// For a container of numbers that is no plain vector.
template <class Number, class Container>
void archive_copy(const std::string& name, Container& member, Archive& archive) {
  std::vector<Number> copy(member.begin(), member.end());
  archive.cover(member);
  archive.list(name, copy);
  if (archive.loading()) member.assign(copy.begin(), copy.end());
}

void archive_projection(Eigen::SparseMatrix<SReal, Eigen::RowMajor>& matrix, Archive& archive) {
  int32_t size = matrix.rows();
  std::vector<std::array<SReal, 3>> entries;
  for (int row = 0; row < size; ++row) {
    for (std::decay_t<decltype(matrix)>::InnerIterator each(matrix, row); each; ++each)
      entries.push_back({SReal(row), SReal(each.col()), each.value()});
  }
  archive.cover(matrix);
  archive.value("projection size", size);
  archive.list<SReal>("projection", entries);
  if (!archive.loading()) return;
  Archive::require(size >= 0, "projection size");
  matrix.resize(size, size);
  for (auto [row, column, value] : entries) {
    Archive::require(0 <= row && row < size && 0 <= column && column < size, "projection");
    matrix.insert(row, column) = value;
  }
  matrix.makeCompressed();
}

}  // namespace

void archive_constraints(Base& object, Archive& archive) {
  when<LineProjectiveConstraint<Vec3Types>>(object, [&](auto& line) {
    archive_projection(line.jacobian.compressedMatrix, archive);
    archive.cover(line.jacobian, line.J);
  });
  when_3d<AttachProjectiveConstraint>(object, [&](auto& attached) {
    archive_copy<uint8_t>("active", attached.activeFlags, archive);
    archive_copy<uint8_t>("released", attached.constraintReleased, archive);
    archive.list("last distances", attached.lastDist);
    archive.list<SReal>("rest rotations", attached.restRotations);
  });
  when<FixedRotationProjectiveConstraint<Rigid3Types>>(object, [&](auto& fixed) {
    archive.list<SReal>("previous orientations", fixed.previousOrientation);
  });
  when_3d<PrecomputedConstraintCorrection>(object, [&](auto& each) {
    archive_copy<int32_t>("active points", each.m_activeDofs, archive);
    archive.cover(each._indexNodeSparseCompliance, each._sparseCompliance, each.Fbuf, each.DXbuf,
                  each.id_to_localIndex, each.localIndex_to_id, each.active_local_force,
                  each.localW, each.constraint_force, each.constraint_dofs);
  });
}

}  // namespace simsnap

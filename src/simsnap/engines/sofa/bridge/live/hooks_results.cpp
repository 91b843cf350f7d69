// What no later step reads, but a controller may: the last constraint problem and linear system.
// A renderer, likewise, must hear that the visual models have changed.
#include <sofa/component/constraint/lagrangian/solver/ConstraintSolverImpl.h>
#include <sofa/component/visual/VisualModelImpl.h>
#include <sofa/core/behavior/BaseMatrixLinearSystem.h>

#include "hooks.hpp"
#include "live_hooks.hpp"

namespace simsnap {
namespace {

using sofa::component::constraint::lagrangian::solver::ConstraintSolverImpl;
using sofa::linearalgebra::FullMatrix;
using sofa::linearalgebra::FullVector;

// Each of these is empty or null before the first step.
void archive_vector(const std::string& name, FullVector<SReal>* vector, Archive& archive) {
  std::vector<SReal> values;
  if (vector && !archive.loading()) values.assign(vector->ptr(), vector->ptr() + vector->size());
  archive.list(name, values);
  if (!vector || !archive.loading()) return;
  vector->resize(values.size());
  std::ranges::copy(values, vector->ptr());
}

void archive_square(const std::string& name, FullMatrix<SReal>* matrix, Archive& archive) {
  std::vector<SReal> values;
  for (int row = 0; matrix && !archive.loading() && row < matrix->rowSize(); ++row)
    values.insert(values.end(), (*matrix)[row], (*matrix)[row] + matrix->colSize());
  archive.list(name, values);
  if (!matrix || !archive.loading()) return;
  size_t size = std::sqrt(values.size());
  Archive::require(size * size == values.size(), name);
  matrix->resize(size, size);
  for (size_t row = 0; row < size; ++row) std::copy_n(&values[row * size], size, (*matrix)[row]);
}

}  // namespace

void archive_results(Base& object, Archive& archive) {
  when<ConstraintSolverImpl>(object, [&](auto& solver) {
    auto* problem = solver.getConstraintProblem();
    archive_square("last compliance", problem ? &problem->W : nullptr, archive);
    archive_vector("last forces", problem ? &problem->f : nullptr, archive);
    archive_vector("last violations", problem ? &problem->dFree : nullptr, archive);
  });
  when<sofa::component::visual::VisualModelImpl>(object, [&](auto& model) {
    if (!archive.loading()) return;
    model.modified = true;
    model.m_dirtyTriangles.clear();
    model.m_dirtyQuads.clear();
  });
#if SOFA_VERSION >= 251200
  when<sofa::core::behavior::BaseMatrixLinearSystem>(object, [&](auto& system) {
    archive_square("last dense matrix",
                   dynamic_cast<FullMatrix<SReal>*>(system.getSystemBaseMatrix()), archive);
    archive_vector("last right-hand side",
                   dynamic_cast<FullVector<SReal>*>(system.getSystemRHSBaseVector()), archive);
  });
#endif
}

}  // namespace simsnap

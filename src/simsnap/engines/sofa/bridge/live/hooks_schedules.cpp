// When a preconditioner is next assembled. The worker's hook needs the matrix, which a scene that
// has not stepped lacks.
#include "hooks.hpp"
#include "live_hooks.hpp"

#if SOFA_VERSION >= 251200
#include <sofa/linearalgebra/FullVector.h>
#include <sofa/linearalgebra/RotationMatrix.h>

// RotationMatrixSystem.h names these without their namespace.
using sofa::linearalgebra::FullVector;
using sofa::linearalgebra::RotationMatrix;

#include <sofa/component/linearsolver/iterative/GraphScatteredTypes.h>
#include <sofa/component/linearsolver/iterative/PreconditionedMatrixFreeSystem.h>
#include <sofa/component/linearsolver/preconditioner/RotationMatrixSystem.h>
#endif

namespace simsnap {

void archive_schedules(Base& object, Archive& archive) {
#if SOFA_VERSION >= 251200
  using namespace sofa::component::linearsolver;
  when<iterative::PreconditionedMatrixFreeSystem<GraphScatteredMatrix, GraphScatteredVector>,
       preconditioner::RotationMatrixSystem<RotationMatrix<SReal>, FullVector<SReal>>>(
      object, [&](auto& system) { archive.value("assembly counter", system.m_assemblyCounter); });
#endif
}

}  // namespace simsnap

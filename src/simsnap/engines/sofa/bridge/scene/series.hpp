// What differs between the series of SOFA that the bridge fits. Hooks are written for the newest.
// Headers that an older one lacks, or names otherwise, are in ../../series.py.
#pragma once

#include <sofa/core/behavior/BaseMatrixLinearSystem.h>
#include <sofa/core/behavior/LinearSolver.h>

#include "archive.hpp"

#if SOFA_VERSION < 251200
#include <sofa/core/behavior/BaseConstraint.h>
#include <sofa/simulation/graph/DAGNode.h>

namespace sofa::core::behavior {
using BaseLagrangianConstraint = BaseConstraint;
}
#endif

namespace simsnap {

#if SOFA_VERSION >= 251200
using ConcreteNode = Node;
#else
using ConcreteNode = sofa::simulation::graph::DAGNode;
#endif

// Null if the solver assembles none.
sofa::linearalgebra::BaseMatrix* matrix_of(sofa::core::behavior::LinearSolver& solver);
// Null if the system assembles none.
sofa::linearalgebra::BaseVector* solution_of(sofa::core::behavior::BaseMatrixLinearSystem& system);

// The hooks that only an older series needs. Where there is none for state that the newest keeps
// elsewhere, it gives the field "unheld because", and the scene is replayed or refused.
void archive_series(Base& object, Archive& archive);

}  // namespace simsnap

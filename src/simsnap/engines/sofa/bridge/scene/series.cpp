#include "series.hpp"

#if SOFA_VERSION < 251200
#include <sofa/component/linearsolver/iterative/MatrixLinearSolver.h>
#endif

#include "hooks.hpp"

namespace simsnap {

using sofa::core::behavior::BaseMatrixLinearSystem;
using sofa::core::behavior::LinearSolver;
using namespace sofa::linearalgebra;

#if SOFA_VERSION >= 251200

BaseMatrix* matrix_of(LinearSolver& solver) {
  return solver.getLinearSystem() ? solver.getLinearSystem()->getSystemBaseMatrix() : nullptr;
}

BaseVector* solution_of(BaseMatrixLinearSystem& system) {
  return system.getSystemSolutionBaseVector();
}

void archive_series(Base&, Archive&) {}

#else

namespace {

template <class... Matrices, class Hook>
void when_solving(Base& object, Hook hook) {
  using sofa::component::linearsolver::MatrixLinearSolver;
  when<MatrixLinearSolver<Matrices, FullVector<SReal>>...>(object, hook);
}

using Sparse = CompressedRowSparseMatrix<SReal>;
using SparseBlocks = CompressedRowSparseMatrix<sofa::type::Mat<3, 3, SReal>>;

template <class T>
T value_of(Base& object, const char* name) {
  return dynamic_cast<sofa::Data<T>&>(*object.findData(name)).m_value.getValue();
}

// Here the solvers count the steps between assemblies, and keep the rotations of the last one.
bool keeps_preconditioner(Base& object) {
  if (object.getClassName() == "WarpPreconditioner") return true;
  if (object.getClassName() != "PCGLinearSolver") return false;
  bool is_fresh = value_of<bool>(object, "build_precond") &&
                  value_of<unsigned>(object, "update_step") == 1;
  return !is_fresh && object.findLink("preconditioner")->getLinkedBase();
}

}  // namespace

BaseMatrix* matrix_of(LinearSolver& solver) { return solver.getSystemBaseMatrix(); }

BaseVector* solution_of(BaseMatrixLinearSystem& system) {
  for (LinearSolver* solver : system.getContext()->getObjects<LinearSolver>(
           sofa::core::objectmodel::BaseContext::SearchRoot)) {
    auto* link = solver->findLink("linearSystem");
    if (link && link->getLinkedBase() == &system) return solver->getSystemLHBaseVector();
  }
  return nullptr;
}

// hooks_matrices.cpp has the one for the newest series.
void factorize_matrices(const Graph& graph) {
  for (LinearSolver* solver : graph.all<LinearSolver>()) {
    when_solving<Sparse, SparseBlocks>(*solver, [](auto& each) {
      // If it is outdated already, the solver has not used this matrix.
      if (each.linearSystem.needInvert || !matrix_of(each) || !matrix_of(each)->rowSize()) return;
      each.linearSystem.needInvert = true;
      each.invertSystem();
    });
  }
}

void archive_series(Base& object, Archive& archive) {
  // Where the result goes, and the weights of M, B and K. Each solve is told these first.
  when_solving<Sparse, SparseBlocks, BlockDiagonalMatrix<3, SReal>, DiagonalMatrix<SReal>>(
      object, [&](auto& solver) {
        archive.cover(solver.linearSystem.solutionVecId, solver.currentMFactor,
                      solver.currentBFactor, solver.currentKFactor);
      });
  if (archive.loading() || !keeps_preconditioner(object)) return;
  std::string why = "keeps a preconditioner between steps, which no hook holds on SOFA 25.06";
  archive.text("unheld because", why);
}

#endif

}  // namespace simsnap

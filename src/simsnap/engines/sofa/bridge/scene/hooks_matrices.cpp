// Assembled matrices. A preconditioner may use one for many steps, and the entries that a sparse
// matrix already has decide the order in which the next assembly sums.
#include <sofa/core/BaseLocalMappingMatrix.h>
#include <sofa/core/BaseMapping.h>
#include <sofa/core/behavior/BaseForceField.h>
#include <sofa/core/behavior/BaseLocalForceFieldMatrix.h>
#include <sofa/core/behavior/BaseLocalMassMatrix.h>
#include <sofa/core/behavior/BaseMass.h>
#include <sofa/linearalgebra/FullVector.h>
#include <sofa/linearalgebra/RotationMatrix.h>

// RotationMatrixSystem.h names these without their namespace.
using sofa::linearalgebra::FullVector;
using sofa::linearalgebra::RotationMatrix;

#include <sofa/component/linearsolver/iterative/GraphScatteredTypes.h>
#if SOFA_VERSION >= 251200
#include <sofa/component/linearsolver/iterative/PreconditionedMatrixFreeSystem.h>
#endif
#include <sofa/component/linearsolver/preconditioner/RotationMatrixSystem.h>
#include <sofa/component/linearsystem/MatrixLinearSystem.h>
#include <sofa/component/linearsystem/matrixaccumulators/AssemblingMappedMatrixAccumulator.h>
#include <sofa/core/behavior/LinearSolver.h>

#include "hooks.hpp"
#include "series.hpp"

namespace simsnap {
namespace {

using namespace sofa::linearalgebra;
using sofa::component::linearsolver::GraphScatteredMatrix;
using sofa::component::linearsolver::GraphScatteredVector;
using sofa::component::linearsolver::preconditioner::RotationMatrixSystem;
using sofa::component::linearsystem::AssemblingMappedMatrixAccumulator;
using sofa::core::behavior::BaseMatrixLinearSystem;
using sofa::core::matrixaccumulator::Contribution;

template <sofa::Size size>
using SparseBlocks = CompressedRowSparseMatrix<sofa::type::Mat<size, size, SReal>>;
using Sparse = CompressedRowSparseMatrix<SReal>;

template <class Matrix>
void archive_sparse(Matrix& matrix, Archive& archive, const std::string& name = "matrix") {
  std::array<int32_t, 5> shape{int32_t(matrix.nRow), int32_t(matrix.nCol), matrix.nBlockRow,
                               matrix.nBlockCol, matrix.skipCompressZero};
  archive.cover(matrix);
  archive.value<int32_t>(name + " shape", shape);
  archive.list(name + " rows", matrix.rowIndex);
  archive.list(name + " row starts", matrix.rowBegin);
  archive.list(name + " columns", matrix.colsIndex);
  archive.list<SReal>(name, matrix.colsValue);
  if (!archive.loading()) return;
  Archive::require(matrix.colsValue.size() == matrix.colsIndex.size(), name);
  std::tie(matrix.nRow, matrix.nCol, matrix.nBlockRow, matrix.nBlockCol, matrix.skipCompressZero) =
      std::tuple_cat(shape);
  matrix.btemp.clear();
}

void archive_vector(const std::string& name, FullVector<SReal>& vector, Archive& archive) {
  std::vector<SReal> values(vector.ptr(), vector.ptr() + vector.size());
  archive.cover(vector);
  archive.list(name, values);
  if (!archive.loading()) return;
  vector.resize(values.size());
  std::ranges::copy(values, vector.ptr());
}

// Calls the function that archives a matrix of this type. False if there is none.
bool with_archiver(BaseMatrixLinearSystem& system, Archive* archive) {
  bool known = false;
  auto on = [&](auto archiver) {
    return [&, archiver](auto& matrix) {
      known = true;
      if (archive) archiver(matrix, *archive);
    };
  };
  BaseMatrix* matrix = system.getSystemBaseMatrix();
  if (!matrix) return false;
  when<Sparse, SparseBlocks<2>, SparseBlocks<3>, SparseBlocks<4>, SparseBlocks<6>, SparseBlocks<8>>(
      *matrix, on([](auto& each, Archive& to) { archive_sparse(each, to); }));
  when<RotationMatrix<SReal>, BlockDiagonalMatrix<3, SReal>>(
      *matrix, on([](auto& each, Archive& to) { to.list<SReal>("matrix", each.data); }));
  when<DiagonalMatrix<SReal>>(
      *matrix, on([](auto& each, Archive& to) { archive_vector("matrix", each.data, to); }));
  return known;
}

bool is_archived(BaseMatrixLinearSystem& system) { return with_archiver(system, nullptr); }

void archive_system(BaseMatrixLinearSystem& system, Archive& archive) {
  if (!with_archiver(system, &archive)) return;
  // An iterative solver may start from it.
  if (auto* solution = dynamic_cast<FullVector<SReal>*>(solution_of(system))) {
    archive_vector("solution", *solution, archive);
  }
}

// A system that has `other` assembled at some steps only. Its count is left for the audit to find
// if `other`'s matrix is of a type that is not archived.
template <class System>
void archive_schedule(System& system, BaseMatrixLinearSystem* other, Archive& archive) {
  if (other && !is_archived(*other)) return;
  archive.value("steps since assembly", system.m_assemblyCounter);
  archive.cover(system.m_linearSystem, system.m_mappingGraph, system.m_forceFields, system.m_masses,
                system.m_mechanicalMappings, system.m_projectiveConstraints);
}

template <Contribution kind>
using Mapped = AssemblingMappedMatrixAccumulator<kind, SReal>;

template <class... Matrices>
struct Systems {
  static void visit(Base& object, auto hook) {
    using sofa::component::linearsystem::MatrixLinearSystem;
    when<MatrixLinearSystem<Matrices, FullVector<SReal>>...>(object, hook);
  }
};
using Assembling = Systems<FullMatrix<SReal>, SparseMatrix<SReal>, Sparse, SparseBlocks<2>,
                           SparseBlocks<3>, SparseBlocks<4>, SparseBlocks<6>, SparseBlocks<8>,
                           DiagonalMatrix<SReal>, BlockDiagonalMatrix<3, SReal>>;

// Whether it belongs to a mass that is projected apart. It then fills a new matrix each time.
bool is_projected_apart(Mapped<Contribution::MASS>& accumulator, const Graph& graph) {
  bool found = false;
  for (const auto& entry : graph.entries()) {
    Assembling::visit(*entry.object, [&](auto& system) {
      for (auto& each : system.m_mappedMassMatrixObservers)
        found |= each->accumulator == &accumulator;
    });
  }
  return found;
}

// What a component on a mapped state adds to, before that is projected.
Sparse* mapped_matrix_of(Base& object, const Graph& graph) {
  auto* mass = dynamic_cast<Mapped<Contribution::MASS>*>(&object);
  if (mass && graph.layout >= third_layout && is_projected_apart(*mass, graph)) return nullptr;
  Sparse* matrix = nullptr;
  when<Mapped<Contribution::STIFFNESS>, Mapped<Contribution::MASS>, Mapped<Contribution::DAMPING>,
       Mapped<Contribution::GEOMETRIC_STIFFNESS>>(
      object, [&](auto& accumulator) { matrix = accumulator.m_mappedMatrix.get(); });
  return matrix;
}

void archive_mapped_matrix(Base& object, Archive& archive) {
  Sparse* matrix = mapped_matrix_of(object, archive.graph);
  if (!matrix) return;
  auto shares = [&](const Graph::Entry& each) {
    return mapped_matrix_of(*each.object, archive.graph) == matrix;
  };
  if (std::ranges::find_if(archive.graph.entries(), shares)->object != &object) return;
  archive_sparse(*matrix, archive);
}

// A mass below linear mappings is projected only when it or they report a change. The result keeps
// the solver's factor of that moment.
template <class Observer>
void archive_projected_mass(const std::string& name, Observer& observer, Archive& archive) {
  auto& seen = observer.m_dataTracker.m_dataTrackers;
  std::vector<int*> places;
  std::vector<int32_t> counters;
  for (const auto& entry : archive.graph.entries()) {
    auto found = seen.find(&entry.object->d_componentState);
    if (found == seen.end()) continue;
    places.push_back(&found->second);
    counters.push_back(found->second);
  }
  archive.list(name + " counters", counters);
  Archive::require(counters.size() == places.size(), name + " counters");
  auto& value = observer.m_invariantProjectedMassMatrix.m_value;
  archive_sparse(archive.loading() ? *value.beginEdit() : const_cast<Sparse&>(value.getValue()),
                 archive, name);
  for (size_t i = 0; archive.loading() && i < places.size(); ++i) *places[i] = counters[i];
}

}  // namespace

void archive_matrices(Base& object, Archive& archive) {
  when<BaseMatrixLinearSystem>(object, [&](auto& system) { archive_system(system, archive); });
#if SOFA_VERSION >= 251200
  using sofa::component::linearsolver::iterative::PreconditionedMatrixFreeSystem;
  when<PreconditionedMatrixFreeSystem<GraphScatteredMatrix, GraphScatteredVector>>(
      object, [&](auto& each) { archive_schedule(each, each.l_preconditionerSystem, archive); });
  when<RotationMatrixSystem<RotationMatrix<SReal>, FullVector<SReal>>>(
      object, [&](auto& each) { archive_schedule(each, each.l_mainAssembledSystem, archive); });
#endif
  archive_mapped_matrix(object, archive);
}

void archive_mapped_masses(Base& object, Archive& archive) {
  Assembling::visit(object, [&](auto& system) {
    int count = 0;
    for (auto& observer : system.m_mappedMassMatrixObservers) {
      std::string name = "mapped mass " + std::to_string(++count);
      // A snapshot from before the first step has none.
      if (archive.wants(name, true)) archive_projected_mass(name, *observer, archive);
    }
  });
}

#if SOFA_VERSION >= 251200
void factorize_matrices(const Graph& graph) {
  for (auto* solver : graph.all<sofa::core::behavior::LinearSolver>()) {
    BaseMatrixLinearSystem* system = solver->getLinearSystem();
    auto* outdated = dynamic_cast<sofa::Data<bool>*>(solver->findData("factorizationInvalidation"));
    if (!system || !outdated || !is_archived(*system)) continue;
    // If it is outdated already, the solver has not used this matrix.
    if (outdated->m_value.getValue() || !system->getSystemBaseMatrix()->rowSize()) continue;
    outdated->setValue(true);
    solver->invertSystem();
  }
}
#endif

}  // namespace simsnap

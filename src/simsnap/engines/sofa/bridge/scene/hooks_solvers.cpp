// Where solvers keep their vectors in each state, and the past that multistep methods read.
#include <sofa/component/constraint/lagrangian/solver/GenericConstraintSolver.h>
#include <sofa/component/odesolver/backward/BaseLinearMultiStepMethod.h>
#include <sofa/component/odesolver/backward/EulerImplicitSolver.h>
#include <sofa/component/odesolver/backward/NewmarkImplicitSolver.h>
#include <sofa/component/odesolver/backward/VariationalSymplecticSolver.h>

#include "hooks.hpp"

namespace simsnap {
namespace {

using namespace sofa::component::odesolver::backward;
using namespace sofa::core;
using sofa::component::constraint::lagrangian::solver::GenericConstraintSolver;

// SOFA never takes a contact's state out of such a table, so only live vectors are listed.
template <VecType type>
void archive_ids(const std::string& name, TMultiVecId<type, V_WRITE>& ids, Archive& archive) {
  struct Row {
    int32_t state, index;  // State -1 has the default.
  };
  auto states = archive.graph.all<BaseState>();
  std::vector<Row> rows{{-1, int32_t(ids.getDefaultId().index)}};
  for (size_t i = 0; i < states.size(); ++i) {
    auto found = ids.getIdMap().find(states[i]);
    if (found == ids.getIdMap().end()) continue;
    if (!lists_vector(*states[i], type, found->second.index, archive.graph)) continue;
    rows.push_back({int32_t(i), int32_t(found->second.index)});
  }
  archive.cover(ids);
  archive.list<int32_t>(name + " ids", rows);
  if (!archive.loading()) return;
  for (auto [state, index] : rows) {
    Archive::require(uint32_t(index) < most_vectors, name + " ids");
    TVecId<type, V_WRITE> id(index);
    state < 0 ? ids.assign(id) : ids.setId(at_index(states, state, name + " ids"), id);
  }
}

template <class Ids>
void archive_ids_by_age(const std::string& name, std::vector<Ids>& all, Archive& archive) {
  uint32_t count = all.size();
  archive.cover(all);
  archive.value(name + " count", count);
  Archive::require(count < most_vectors, name + " count");
  all.resize(count);
  for (size_t i = 0; i < count; ++i) archive_ids(name + " " + std::to_string(i), all[i], archive);
}

void archive_multistep(BaseLinearMultiStepMethod& solver, Archive& archive) {
  std::vector<SReal> times(solver.m_timeList.begin(), solver.m_timeList.end());
  archive.cover(solver.m_timeList, solver.m_a_coef, solver.m_b_coef);
  archive.list("times", times);
  if (archive.loading()) solver.m_timeList.assign(times.begin(), times.end());
  archive.value("solves", solver.m_currentSolve);
  archive_ids_by_age("position", solver.m_position, archive);
  archive_ids_by_age("velocity", solver.m_velocity, archive);
  archive_ids_by_age("force", solver.m_force, archive);
  archive_ids("r1", solver.m_r1, archive);
  archive_ids("r2", solver.m_r2, archive);
  archive_ids("rhs", solver.m_rhs, archive);
  archive_ids("dv", solver.m_dv, archive);
}

}  // namespace

void archive_solvers(Base& object, Archive& archive) {
  when<EulerImplicitSolver>(object, [&](auto& solver) {
    archive_ids("solution", solver.x.id(), archive);
    archive_ids("RHS", solver.b.id(), archive);
    archive_ids("residual", solver.m_residual.id(), archive);
  });
  when<NewmarkImplicitSolver>(object, [&](auto& solver) {
    archive.value("solves", solver.cpt);
    archive_ids("acceleration", solver.pID, archive);
  });
  when<BaseLinearMultiStepMethod>(object, [&](auto& each) { archive_multistep(each, archive); });
  when<NewtonRaphsonSolver>(object, [&](auto& solver) {
    NewtonStatus status = solver.d_status.m_value.getValue();
    archive.value("status index", status.m_selected_id);
    Archive::require(status.m_selected_id < status.numberOfItems(), "status index");
    if (archive.loading()) *solver.d_status.m_value.beginEdit() = status;
  });
  when<GenericConstraintSolver>(object, [&](auto& solver) {
    archive_ids("lambda", solver.m_lambdaId, archive);
    archive_ids("dx", solver.m_dxId, archive);
  });
}

void archive_momenta(Base& object, Archive& archive) {
  when<VariationalSymplecticSolver>(object, [&](auto& solver) {
    archive.value("solves", solver.cpt);
    archive_ids("momentum", solver.pID, archive);
    // It has no value until it is first computed.
    if (archive.wants("potential energy", was_ever_on(solver.d_computeHamiltonian)))
      archive.value("potential energy", solver.m_incrementalPotentialEnergy);
    archive.cover(solver.energies);
  });
}

}  // namespace simsnap

// A live scene cannot be loaded again, so it also needs what its first step changes.
#include <sofa/component/collision/response/contact/ContactListener.h>
#include <sofa/component/linearsolver/iterative/CGLinearSolver.h>
#include <sofa/component/mass/UniformMass.h>

#include "hooks.hpp"
#include "host.hpp"
#include "live_hooks.hpp"

namespace simsnap {
namespace {

using namespace sofa::component::linearsolver;
using namespace sofa::linearalgebra;
using sofa::component::collision::response::contact::ContactListener;
using sofa::component::mass::UniformMass;
using sofa::core::CollisionModel;
using sofa::core::State;
using sofa::core::collision::DetectionOutput;

template <class Matrix, class Vector = FullVector<SReal>>
using Conjugate = iterative::CGLinearSolver<Matrix, Vector>;
template <sofa::Size size>
using Blocks = CompressedRowSparseMatrix<sofa::type::Mat<size, size, SReal>>;

// What controllers read about the contacts of the last steps.
template <class Lists>
void archive_heard(const std::string& name, Lists& lists, Archive& archive) {
  auto models = archive.graph.all<CollisionModel>();
  struct Heard {
    SReal models[2], elements[2];
    sofa::type::Vec3 points[2], normal;
    SReal value, time;
  };
  std::vector<std::vector<Heard>> rows;
  std::vector<int64_t> ids;
  for (const auto& list : lists) {
    rows.emplace_back();
    for (const DetectionOutput& each : list) {
      auto [one, other] = each.elem;
      rows.back().push_back(
          {{SReal(index_in(models, one.model)), SReal(index_in(models, other.model))},
           {SReal(one.index), SReal(other.index)},
           {each.point[0], each.point[1]},
           each.normal,
           each.value,
           each.deltaT});
      ids.push_back(each.id);
    }
  }
  archive.rows<SReal>(name, rows);
  archive.list(name + " ids", ids);
  if (!archive.loading()) return;
  lists.clear();
  size_t count = 0;
  for (const auto& row : rows) {
    auto& list = lists.emplace_back();
    for (const Heard& heard : row) {
      Archive::require(count < ids.size(), name);
      DetectionOutput& each = list.emplace_back();
      each.elem = {{at_index(models, heard.models[0], name), sofa::Index(heard.elements[0])},
                   {at_index(models, heard.models[1], name), sofa::Index(heard.elements[1])}};
      std::ranges::copy(heard.points, each.point);
      std::tie(each.id, each.normal, each.value, each.deltaT) =
          std::tie(ids[count++], heard.normal, heard.value, heard.time);
    }
  }
}

}  // namespace

void archive_first_step(Base& object, Archive& archive) {
  when<Node>(object, [&](Node& node) {
    bool was_initialized = node.initialized;
    archive.value("initialized", was_initialized);
    if (&node == archive.graph.entries()[0].object && was_initialized != node.initialized)
      throw Refusal("only one of the scene and the snapshot has been through initRoot");
    node.initialized = was_initialized;
  });
  archive_force_tables(object, archive);
  archive_mapping_tables(object, archive);
  archive_schedules(object, archive);
  archive_results(object, archive);
  archive_assembly(object, archive);
  // In its first solve, it does not stop at the first iteration.
  when<Conjugate<GraphScatteredMatrix, GraphScatteredVector>, Conjugate<FullMatrix<SReal>>,
       Conjugate<SparseMatrix<SReal>>, Conjugate<CompressedRowSparseMatrix<SReal>>,
       Conjugate<Blocks<2>>, Conjugate<Blocks<3>>, Conjugate<Blocks<4>>, Conjugate<Blocks<6>>,
       Conjugate<Blocks<8>>>(object, [&](auto& solver) {
    archive.value("solves", solver.timeStepCount);
    archive.value("at rest", solver.equilibriumReached);
  });
  using namespace sofa::defaulttype;
  when<UniformMass<Vec1Types>, UniformMass<Vec2Types>, UniformMass<Vec3Types>,
       UniformMass<Vec6Types>, UniformMass<Rigid2Types>, UniformMass<Rigid3Types>>(
      object, [&](auto& mass) { archive.value("uses total mass", mass.m_isTotalMassUsed); });
  // The first step of a loop with constraints adds their forces.
  when<State<Vec1Types>, State<Vec2Types>, State<Vec3Types>, State<Vec6Types>, State<Rigid2Types>,
       State<Rigid3Types>>(object, [&](auto& state) {
    if (is_in_contact_node(object)) return;
    auto& ids = state.accumulatedForces.m_contributingVecIds;
    std::vector<uint32_t> indices;
    for (const auto& id : ids) indices.push_back(id.index);
    archive.list("total forces", indices);
    if (archive.loading()) ids.clear();
    for (size_t i = ids.size(); i < indices.size(); ++i) ids.emplace_back(indices[i]);
  });
  when<ContactListener>(object, [&](auto& listener) {
    archive_heard("contacts", listener.m_ContactsVector, archive);
    archive_heard("next contacts", listener.m_ContactsVectorBuffer, archive);
  });
}

}  // namespace simsnap

// The vectors that solvers add to a MechanicalObject, such as their history and multipliers.
// Each becomes a Data, so only their existence is internal state.
#include <sofa/component/statecontainer/MechanicalObject.h>

#include "hooks.hpp"

namespace simsnap {
namespace {

using namespace sofa::core;
using namespace sofa::defaulttype;

template <class Hook>
void when_state(Base& object, Hook hook) {
  using sofa::component::statecontainer::MechanicalObject;
  when<MechanicalObject<Vec1Types>, MechanicalObject<Vec2Types>, MechanicalObject<Vec3Types>,
       MechanicalObject<Vec6Types>, MechanicalObject<Rigid2Types>, MechanicalObject<Rigid3Types>>(
      object, hook);
}

template <class State>
void archive_vectors(State& state, Archive& archive) {
  struct Added {
    int32_t type, index;
  };
  std::vector<Added> added;
  std::string names;
  for (BaseData* data : archive.graph.data_of(state)) {
    if (std::less<void*>()(&state, data) && std::less<void*>()(data, &state + 1)) continue;
    for (Added each : {Added{int32_t(V_COORD), index_in(state.vectorsCoord, data)},
                       Added{int32_t(V_DERIV), index_in(state.vectorsDeriv, data)},
                       Added{int32_t(V_MATDERIV), index_in(state.vectorsMatrixDeriv, data)}}) {
      if (each.index < 0) continue;
      added.push_back(each);
      names += data->getName() + "\n";
    }
  }
  archive.list<int32_t>("added vectors", added);
  archive.text("added names", names);
  if (!archive.loading()) return;
  std::istringstream lines(names);
  for (auto [type, index] : added) {
    std::string name;
    Archive::require(uint32_t(index) < most_vectors && std::getline(lines, name), "added vectors");
    if (VecType(type) == V_COORD) state.write(VecCoordId(index))->setName(name);
    if (VecType(type) == V_DERIV) state.write(VecDerivId(index))->setName(name);
    if (VecType(type) == V_MATDERIV) state.write(MatrixDerivId(index))->setName(name);
  }
}

}  // namespace

void archive_state_vectors(Base& object, Archive& archive) {
  when_state(object, [&](auto& state) { archive_vectors(state, archive); });
}

bool lists_vector(Base& object, VecType type, size_t index, const Graph& graph) {
  BaseData* vector = nullptr;
  when_state(object, [&](auto& state) {
    if (type == V_COORD && index < state.vectorsCoord.size()) vector = state.vectorsCoord[index];
    if (type == V_DERIV && index < state.vectorsDeriv.size()) vector = state.vectorsDeriv[index];
  });
  return index_in(graph.data_of(object), vector) >= 0;
}

}  // namespace simsnap

// An assembled matrix sums its contributors in the order of their addresses, and goes on using those
// that have left the scene. A scene in another process has other addresses, so it is told the order.
#include <sofa/component/linearsystem/ConstantSparsityPatternSystem.h>
#include <sofa/component/linearsystem/MatrixLinearSystem.h>
#include <sofa/component/linearsystem/matrixaccumulators/BaseAssemblingMatrixAccumulator.h>
#include <sofa/core/BaseMapping.h>
#include <sofa/core/behavior/BaseForceField.h>
#include <sofa/core/behavior/BaseMass.h>

#include "hooks.hpp"
#include "live_hooks.hpp"
#include "structure.hpp"

namespace simsnap {
namespace {

using namespace sofa::linearalgebra;
using namespace sofa::core::behavior;
using namespace sofa::component::linearsystem;
using sofa::core::BaseMapping;
using sofa::core::matrixaccumulator::Contribution;
using sofa::core::objectmodel::DDGNode;
template <Contribution kind>
using Accumulator = BaseAssemblingMatrixAccumulator<kind>;
// It has its matrix only through a pointer, so its members lie alike for every type of matrix.
using System = MatrixLinearSystem<CompressedRowSparseMatrix<SReal>, FullVector<SReal>>;
static_assert(sizeof(System) == sizeof(MatrixLinearSystem<FullMatrix<SReal>, FullVector<SReal>>));

System* system_of(Base& object) {
  auto* system = dynamic_cast<BaseMatrixLinearSystem*>(&object);
  return system && object.findData("assembleStiffness") ? static_cast<System*>(system) : nullptr;
}

// Hears that a system has listed its contributors, which it does just before each assembly.
struct Sorter : DDGNode {
  explicit Sorter(System& system) : system(system) {}

  // Those that it was not told of come last.
  std::pair<size_t, const void*> rank(const void* contributor) const {
    return {std::ranges::find(order, contributor) - order.begin(), contributor};
  }

  // SOFA only walks these maps, and makes them anew for the next assembly.
  template <class Key, class Value>
  void sort(std::map<Key, Value>& map) const {
    std::vector<std::pair<Key, Value>> entries(map.begin(), map.end());
    std::ranges::sort(entries, {}, [&](const auto& entry) { return rank(entry.first); });
    auto next = entries.begin();
    for (auto& [key, value] : map) std::tie(const_cast<Key&>(key), value) = *next++;
  }

  void update() override {
    for (auto& group : system.m_independentContributors) {
      sort(group.m_stiffness);
      sort(group.m_damping);
      sort(group.m_mass);
      sort(group.m_geometricStiffness);
    }
    std::ranges::sort(system.m_localMappedMatrices, {}, [&](const auto& mapped) {
      return std::pair(rank(mapped.first[0]), rank(mapped.first[1]));
    });
  }

#if SOFA_VERSION >= 251200
  static constexpr const char* signal = "factorizationInvalidation";
  void notifyEndEdit() override { update(); }
#else
  // No Data is written after the listing. This one is written before it, and another read after.
  static constexpr const char* signal = "matrixSize";
  void notifyEndEdit() override {
    DDGNode& read_next = system.d_parallelAssemblyIndependentMatrices;
    if (outputs.empty()) addOutput(&read_next);
    dirtyFlags.dirtyValue = read_next.dirtyFlags.dirtyValue = true;
  }
#endif

  void doDelInput(DDGNode*) override { delete (inputs.clear(), this); }

  System& system;
  std::vector<const void*> order;
};

Sorter* sorter_of(System& system, bool may_make) {
  BaseData* listed = system.findData(Sorter::signal);
  for (DDGNode* listener : listed->outputs) {
    if (auto* sorter = dynamic_cast<Sorter*>(listener)) return sorter;
  }
  if (!may_make) return nullptr;
  auto* sorter = new Sorter(system);
  sorter->addInput(listed);
  return sorter;
}

template <class Kind>
std::vector<Kind*> contributors(Base& system, const Graph& graph) {
  auto* top = system.toBaseObject()->getContext();
  std::vector<Kind*> all = graph.all<Kind>();
  std::erase_if(all, [&](Kind* each) {
    auto* node = dynamic_cast<Node*>(each->getContext());
    return !node || is_in_contact_node(*each) ||
           !(node == top || each->getContext()->hasAncestor(top));
  });
  return all;
}

template <class Kind>
void archive_order(const std::string& name, Base& object, System& system, Archive& archive) {
  std::vector<Kind*> all = contributors<Kind>(object, archive.graph);
  Sorter by_address(system);
  Sorter* sorter = sorter_of(system, false);
  std::vector<int32_t> now(all.size());
  std::iota(now.begin(), now.end(), 0);
  std::ranges::sort(now, {}, [&](int32_t i) { return (sorter ?: &by_address)->rank(all[i]); });
  std::vector<int32_t> wanted = now;
  archive.list(name, wanted);
  if (wanted == now || !(sorter = sorter_of(system, true))) return;
  for (int32_t index : wanted) {
    std::erase(sorter->order, at_index(all, index, name));
    sorter->order.push_back(all[index]);
  }
}

template <class Kind>
std::unordered_set<const void*> active(const Graph& graph) {
  std::unordered_set<const void*> found;
  for (Kind* each : graph.all<Kind>()) {
    auto* node = dynamic_cast<Node*>(each->getContext());
    while (node && node->isActive()) node = static_cast<Node*>(node->getFirstParent());
    if (!node) found.insert(each);
  }
  return found;
}

template <class Map>
int32_t count_absent(const Map& map, const std::unordered_set<const void*>& present) {
  return std::ranges::count_if(map, [&](const auto& each) { return !present.contains(each.first); });
}

}  // namespace

bool is_sorter(DDGNode& listener) { return dynamic_cast<Sorter*>(&listener); }

void archive_assembly(Base& object, Archive& archive) {
  // It stays as the solver had it when the system first met the component.
  when<Accumulator<Contribution::STIFFNESS>, Accumulator<Contribution::MASS>,
       Accumulator<Contribution::DAMPING>, Accumulator<Contribution::GEOMETRIC_STIFFNESS>>(
      object, [&](auto& each) { archive.value("factor in use", each.m_cachedFactor); });
  System* system = system_of(object);
  if (!system) return;
  archive_order<BaseForceField>("order of force fields", object, *system, archive);
  archive_order<BaseMass>("order of masses", object, *system, archive);
  archive_order<BaseMapping>("order of mappings", object, *system, archive);
  archive_order<BaseMechanicalState>("order of states", object, *system, archive);
  when<ConstantSparsityPatternSystem<CompressedRowSparseMatrix<SReal>, FullVector<SReal>>>(
      object, [&](auto& each) {
        archive.value("has pattern", each.m_isConstantSparsityPatternUsedYet);
        if (!archive.loading() || each.m_isConstantSparsityPatternUsedYet) return;
        each.m_constantCRSMapping.reset();
        each.m_constantCRSMappingMappedMatrices.clear();
      });
  if (archive.loading()) return;
  int32_t absent = count_absent(system->m_stiffness, active<BaseForceField>(archive.graph)) +
                   count_absent(system->m_mass, active<BaseMass>(archive.graph));
  if (absent) archive.value("absent contributors", absent);
}

void sum_in_scene_order(Node& root) {
  Graph graph(root);
  for (Base* object : graph.all<Base>()) {
    System* system = system_of(*object);
    Sorter* sorter = system ? sorter_of(*system, true) : nullptr;
    for (Base* each : sorter ? graph.all<Base>() : std::vector<Base*>()) {
      when<BaseForceField, BaseMass, BaseMapping, BaseMechanicalState>(
          *each, [&](auto& contributor) { sorter->order.push_back(&contributor); });
    }
  }
}

void forget_absent_contributors(Node& root, Request& request) {
  Graph graph(root, first_layout);
  auto present = active<BaseForceField>(graph);
  present.merge(active<BaseMass>(graph));
  present.merge(active<BaseMapping>(graph));
  while (!request.done()) {
    Base& unmet = take_object(request);
    when<BaseForceField, BaseMass, BaseMapping>(unmet, [&](auto& each) { present.erase(&each); });
  }
  present.merge(active<BaseMechanicalState>(graph));
  std::unordered_set<Base*> in_use;
  auto forget = [&](auto&... maps) {
    (std::erase_if(maps, [&](const auto& each) { return !present.contains(each.first); }), ...);
  };
  auto forget_local = [&](auto& local) {
    forget(local.mappedLocalMatrix, local.indexVerificationStrategy, local.componentLocalMatrix);
    for (const auto& [component, accumulators] : local.componentLocalMatrix) {
      for (const auto& [states, accumulator] : accumulators) in_use.insert(accumulator);
    }
  };
  for (Base* object : graph.all<Base>()) {
    System* system = system_of(*object);
    if (!system) continue;
    system->m_independentContributors.clear();
    system->m_localMappedMatrices.clear();
    forget(system->m_stiffness, system->m_damping, system->m_mass, system->m_geometricStiffness);
    std::apply([&](auto&... each) { (forget_local(each), ...); }, system->m_localMatrixMaps);
    std::erase_if(system->m_mappedMassMatrixObservers,
                  [&](const auto& each) { return !present.contains(each->m_observedMass); });
    std::erase_if(system->m_matrixMappings, [&](const auto& each) {
      return !present.contains(each.first[0]) || !present.contains(each.first[1]);
    });
    for (const auto& [states, projection] : system->m_matrixMappings) in_use.insert(projection);
  }
  std::vector<BaseObject::SPtr> unused;
  for (BaseObject* each : graph.all<BaseObject>()) {
    if (is_scratch(*each) && !in_use.contains(each)) unused.push_back(each);
  }
  for (const auto& each : unused) each->getMaster()->removeSlave(each);
}

}  // namespace simsnap

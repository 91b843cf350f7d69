// Contacts, and the components that SOFA creates for them while it runs.
//
// They are made again by SOFA's own pipeline, from pairs of models with no points between them;
// their Data are then loaded like any other. What outlasts a step is order: that of the pairs,
// which SOFA ranks by when it first met each model, and that of the contacts' nodes.
#include <sofa/component/collision/geometry/TriangleOctreeCollisionModel.h>
#include <sofa/component/collision/response/contact/BarycentricPenalityContact.h>
#include <sofa/component/collision/response/contact/CollisionResponse.h>
#include <sofa/component/collision/response/contact/ContactIdentifier.h>
#include <sofa/core/collision/Intersection.h>
#include <sofa/core/collision/NarrowPhaseDetection.h>
#include <sofa/core/collision/Pipeline.h>

#include "arena.hpp"
#include "fields.hpp"
#include "hooks.hpp"
#include "series.hpp"

namespace simsnap {
namespace {

using sofa::component::collision::response::contact::BarycentricPenalityContact;
using sofa::component::collision::response::contact::CollisionResponse;
using sofa::component::collision::response::contact::ContactIdentifier;
using sofa::core::CollisionModel;
using sofa::defaulttype::Vec3Types;
using namespace sofa::core::collision;
using Models = std::vector<CollisionModel*>;

struct SavedContact {
  int64_t models[2];
  int64_t node_places[2];  // Among their siblings; -1 if there is no such node.
  int64_t id;
};

// The models of the scene file, without the bounding trees that are made for them.
Models declared_models(const Graph& graph) {
  Models models = graph.all<CollisionModel>();
  std::erase_if(models, [](CollisionModel* model) { return model->getMaster(); });
  return models;
}

template <class Map>
void archive_ranks(const std::string& name, Map& map, const Models& models, Archive& archive) {
  auto& ranks = *map.m_stable_id_map;
  std::vector<int32_t> order(ranks.idMap.size());
  for (auto [model, rank] : ranks.idMap) order.at(rank) = index_in(models, model);
  std::erase(order, -1);  // Models that have left the scene.
  archive.cover(map);
  archive.list(name, order);
  if (!archive.loading()) return;
  ranks.idMap.clear();
  ranks.counter = 0;
  for (int32_t index : order) ranks.id(at_index(models, index, name));
}

// The force or constraint of a contact, which follows it in its node.
BaseObject* response_of(Contact& contact) {
  auto* group = dynamic_cast<Node*>(contact.getContext());
  if (!group) return nullptr;
  auto place = std::ranges::find(group->object, &contact, &BaseObject::SPtr::get);
  return place == group->object.end() || ++place == group->object.end() ? nullptr : place->get();
}

// The nodes of the two states that a contact's force or constraint acts on.
std::vector<Node*> nodes_of(Contact& contact) {
  std::vector<Node*> nodes;
  BaseObject* response = response_of(contact);
  if (!response) return nodes;
  for (const char* name : {"object1", "object2"}) {
    auto* link = response->findLink(name);
    auto* state = link ? dynamic_cast<BaseObject*>(link->getLinkedBase()) : nullptr;
    auto* node = state ? dynamic_cast<Node*>(state->getContext()) : nullptr;
    if (node && node->getFirstParent()) nodes.push_back(node);
  }
  return nodes;
}

auto& siblings_of(Node& node) { return static_cast<Node*>(node.getFirstParent())->child; }

int64_t place_of(Node& node) {
  auto& siblings = siblings_of(node);
  return std::ranges::find(siblings, &node, &Node::SPtr::get) - siblings.begin();
}

SavedContact describe(Contact& contact, std::pair<CollisionModel*, CollisionModel*> pair,
                      const Models& models) {
  auto* identified = dynamic_cast<ContactIdentifier*>(&contact);
  SavedContact saved{{index_in(models, pair.first), index_in(models, pair.second)},
                     {-1, -1},
                     identified ? identified->id : -1};
  int64_t* place = saved.node_places;
  for (Node* node : nodes_of(contact)) *place++ = place_of(*node);
  return saved;
}

void settle(Contact& contact, const SavedContact& saved) {
  if (auto* identified = dynamic_cast<ContactIdentifier*>(&contact)) identified->id = saved.id;
  const int64_t* place = saved.node_places;
  for (Node* node : nodes_of(contact)) {
    auto& siblings = siblings_of(*node);
    Archive::require(size_t(*place) < siblings.size(), "contacts");
    siblings.swap(siblings.begin() + place_of(*node), siblings.begin() + *place++);
  }
}

// Gives a pair an empty list of points, as the narrow phase would.
void begin_contact(Pipeline& pipeline, CollisionModel* first, CollisionModel* second) {
  using Octree = sofa::component::collision::geometry::TriangleOctreeCollisionModel;
  bool swapped = false;
  auto* intersector = pipeline.intersectionMethod->findIntersector(first, second, swapped);
  // Tracing rays needs no intersector.
  bool is_traced = !intersector && dynamic_cast<Octree*>(first) && dynamic_cast<Octree*>(second);
  Archive::require(is_traced || (intersector && !swapped), "contacts");
  auto*& points = pipeline.narrowPhaseDetection->getDetectionOutputs(first, second);
  if (intersector) intersector->beginIntersect(first, second, points);
  if (is_traced && !points) points = new TDetectionOutputVector<Octree, Octree>;
}

void recreate(Pipeline& pipeline, CollisionResponse& manager, const std::vector<SavedContact>& all,
              const Models& models) {
  auto pair_of = [&](const SavedContact& saved) {
    return std::pair(at_index(models, saved.models[0], "contacts"),
                     at_index(models, saved.models[1], "contacts"));
  };
  for (const SavedContact& saved : all) {
    auto [first, second] = pair_of(saved);
    begin_contact(pipeline, first, second);
  }
  if (!all.empty()) pipeline.computeCollisionResponse();
  for (const SavedContact& saved : all) {
    auto made = manager.contactMap.find(pair_of(saved));
    Archive::require(made != manager.contactMap.end(), "contacts");
    settle(*made->second, saved);
  }
}

void archive_pipeline(Pipeline& pipeline, const std::string& suffix, const Models& models,
                      Archive& archive) {
  auto* manager = dynamic_cast<CollisionResponse*>(pipeline.contactManager);
  NarrowPhaseDetection* detection = pipeline.narrowPhaseDetection;
  if (!manager || !detection || !pipeline.intersectionMethod) return;
  std::vector<SavedContact> contacts;
  for (const auto& [pair, contact] : manager->contactMap) {
    contacts.push_back(describe(*contact, pair, models));
  }
  archive.list<int64_t>("contacts" + suffix, contacts);
  archive.cover(manager->contacts, manager->errorMsgCount, detection->m_primitiveTestCount,
                detection->_zeroCollision);
  if (archive.loading()) {
    manager->cleanup();
    detection->beginNarrowPhase();  // These two empty each pair, then drop the empty ones.
    detection->endNarrowPhase();
  }
  archive_ranks("detection order" + suffix, detection->m_outputsMap, models, archive);
  archive_ranks("contact order" + suffix, manager->contactMap, models, archive);
  if (!archive.loading()) return;
  recreate(pipeline, *manager, contacts, models);
  // Looking a lone pair up has ranked its models, which the saved run had not done yet.
  archive_ranks("detection order" + suffix, detection->m_outputsMap, models, archive);
  archive_ranks("contact order" + suffix, manager->contactMap, models, archive);
}

// BarycentricPenalityContact has an instance for each pair of model types. All end with these
// members, after two mappers of varying size.
struct PenaltyTail {
  const void* force;
  const void* parent;
  std::map<DetectionOutput::ContactId, int> places;
};
using SphereModel = sofa::component::collision::geometry::SphereCollisionModel<Vec3Types>;
using Penalty = BarycentricPenalityContact<SphereModel, SphereModel>;
static_assert(std::is_same_v<decltype(Penalty::contactIndex), decltype(PenaltyTail::places)>);
static_assert(offsetof(Penalty, parent) - offsetof(Penalty, ff) == offsetof(PenaltyTail, parent));
static_assert(offsetof(Penalty, contactIndex) - offsetof(Penalty, ff) ==
              offsetof(PenaltyTail, places));

PenaltyTail* tail_of(Contact& contact) {
  BaseObject* response = response_of(contact);
  if (!response || contact.getClassName() != "BarycentricPenalityContact") return nullptr;
  auto* begin = static_cast<char*>(dynamic_cast<void*>(&contact));
  for (size_t at = 0; at + sizeof(PenaltyTail) <= arena::size_of(begin); at += sizeof(void*)) {
    auto* tail = reinterpret_cast<PenaltyTail*>(begin + at);
    if (tail->force == dynamic_cast<void*>(response) && tail->parent == contact.getContext())
      return tail;
  }
  return nullptr;
}

// Where the pipeline would put a force field for a contact of these two; null if it makes none.
Node* node_of_force(Pipeline& pipeline, CollisionModel& one, CollisionModel& other) {
  if (!pipeline.contactManager || !one.isSimulated() || !one.canCollideWith(&other)) return nullptr;
  std::string response = pipeline.contactManager->getContactResponse(&one, &other);
  if (response.substr(0, response.find('?')).ends_with("Constraint")) return nullptr;
  return dynamic_cast<Node*>(other.isSimulated() ? pipeline.getContext() : one.getContext());
}

}  // namespace

void list_solvers_open_to_contact_forces(Node& root, Reply& reply) {
  Graph graph(root);
  Models models = declared_models(graph);
  std::unordered_set<Node*> nodes;
  for (Pipeline* pipeline : graph.all<Pipeline>()) {
    for (CollisionModel* one : models) {
      for (CollisionModel* other : models) nodes.insert(node_of_force(*pipeline, *one, *other));
    }
  }
  nodes.erase(nullptr);
  for (auto* solver : graph.all<sofa::core::behavior::LinearSolver>()) {
    if (!matrix_of(*solver)) continue;
    auto* top = solver->getContext();
    auto is_below = [&](decltype(top) node) { return node == top || node->hasAncestor(top); };
    if (std::ranges::any_of(nodes, is_below)) reply.add(index_in(graph.all<Base>(), solver));
  }
}

// A penalty contact finds each point again by its id, and counts the steps that it has lasted.
void archive_contact_ages(Base& object, Archive& archive) {
  when<Contact>(object, [&](Contact& contact) {
    if (PenaltyTail* tail = tail_of(contact)) archive.table("places of points", tail->places);
  });
}

void archive_contacts(Archive& archive) {
  Models models = declared_models(archive.graph);
  int count = 0;
  for (Pipeline* pipeline : archive.graph.all<Pipeline>()) {
    archive_pipeline(*pipeline, " " + std::to_string(++count), models, archive);
  }
  int64_t next_id = ContactIdentifier::cpt;
  archive.value("next contact id", next_id);
  if (archive.loading()) ContactIdentifier::cpt = next_id;
}

}  // namespace simsnap

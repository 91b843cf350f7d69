#include "structure.hpp"

#include <cxxabi.h>
#include <sofa/component/statecontainer/MechanicalObject.h>
#include <sofa/core/behavior/BaseMatrixLinearSystem.h>
#include <sofa/core/collision/Contact.h>
#include <sofa/core/collision/ContactManager.h>

#include "hooks.hpp"
#include "live_hooks.hpp"

namespace simsnap {
namespace {

using namespace sofa::core::topology;
using namespace sofa::defaulttype;
using Objects = std::vector<Base::SPtr>;
// The members that are used here lie alike for every vector type.
using Follower = TopologyData<Point, sofa::type::vector<sofa::Index>>;
using FollowerHandler = TopologyDataHandler<Point, sofa::type::vector<sofa::Index>>;

int64_t address_of(const Base* object) { return reinterpret_cast<intptr_t>(object); }

template <class Sequence>
Objects listed(const Sequence& sequence) {
  return {sequence.begin(), sequence.end()};
}

Objects components_of(Base& object) {
  if (auto* node = dynamic_cast<Node*>(&object)) return listed(node->object);
  return listed(object.toBaseObject()->getSlaves());
}

Objects children_of(Base& object) {
  auto* node = dynamic_cast<Node*>(&object);
  return node ? listed(node->child) : Objects();
}

std::string packed(const Objects& objects) {
  Reply reply;
  for (const auto& object : objects) reply.add(address_of(object.get()));
  return reply.bytes();
}

Objects take_objects(Request list) {
  Objects objects;
  while (!list.done()) objects.push_back(&take_object(list));
  return objects;
}

// Each contact, the force or constraint that follows it, and the nodes that it maps points into.
std::unordered_set<Base*> made_by_contacts(Node& root) {
  std::unordered_set<Base*> made;
  for (Node* group : Graph(root, first_layout).all<Node>()) {
    for (size_t i = 0; i + 1 < group->object.size(); ++i) {
      if (!dynamic_cast<sofa::core::collision::Contact*>(group->object[i].get())) continue;
      BaseObject* response = group->object[i + 1].get();
      made.insert({group->object[i].get(), response});
      for (const char* name : {"object1", "object2"}) {
        auto* link = response->findLink(name);
        auto* state = link ? dynamic_cast<BaseObject*>(link->getLinkedBase()) : nullptr;
        auto* node = state ? dynamic_cast<Node*>(state->getContext()) : nullptr;
        // Some contacts act on the state of the model itself.
        if (node && node->collisionModel.empty() && node->child.empty()) made.insert(node);
      }
    }
  }
  return made;
}

Objects arranged_components_of(Base& object) {
  Objects components = components_of(object);
  std::erase_if(components, [](const auto& each) { return is_scratch(*each); });
  return components;
}

// A node's Links are its lists of components. These three follow from those as well.
std::string links_of(Base& object) {
  Reply reply;
  for (auto* link : object.toBaseNode() ? Base::VecLink() : object.getLinks()) {
    const std::string& name = link->getName();
    if (name == "context" || name == "slaves" || name == "master") continue;
    Reply targets;
    for (size_t i = 0; i < link->getSize(); ++i) {
      if (Base* target = link->getLinkedBase(i)) targets.add(address_of(target));
    }
    reply.add(name).add(targets.bytes());
  }
  return reply.bytes();
}

std::string parents_of(Base& object) {
  Reply reply;
  for (BaseData* data : object.getDataFields()) {
    BaseData* parent = data->getParent();
    if (parent) reply.add(name_of(*data)).add(address_of(parent->getOwner())).add(name_of(*parent));
  }
  return reply.bytes();
}

// SofaPython3 never frees a Data that it adds, and a stock component frees its own.
std::string open_data_of(Base& object) {
  Reply reply;
  if (!object.toBaseNode() && !name_of(typeid(object)).starts_with("sofapython3::")) return "";
  for (BaseData* data : object.getDataFields())
    reply.add(data->getName()).add(reinterpret_cast<intptr_t>(data));
  return reply.bytes();
}

std::vector<TopologyHandler*> handlers_of(Base& object) {
  std::vector<TopologyHandler*> handlers;
  for (BaseData* data : object.getDataFields()) {
    std::string_view type = typeid(*data).name();
    if (!type.starts_with("N4sofa4core8topology") || type.find("Topology", 20) > 22) continue;
    if (auto* handler = static_cast<Follower*>(data)->m_topologyHandler.get())
      handlers.push_back(handler);
  }
  return handlers;
}

// The elements that each handler followed until its component left the scene.
std::map<TopologyHandler*, std::set<sofa::geometry::ElementType>> paused_handlers;

// Outside the scene, a component must not follow cuts of a mesh that was rewound without it.
void leave(Base& object) {
  for (TopologyHandler* handler : handlers_of(object)) {
    TopologyContainer* mesh = static_cast<FollowerHandler*>(handler)->m_topology;
    for (auto element : handler->m_registeredElements)
      mesh->removeTopologyHandler(handler, element);
    paused_handlers[handler] = std::exchange(handler->m_registeredElements, {});
  }
}

void come_back(Base& object) {
  for (TopologyHandler* handler : handlers_of(object)) {
    auto paused = paused_handlers.extract(handler);
    if (!paused || handler->isTopologyHandlerRegistered()) continue;
    TopologyContainer* mesh = static_cast<FollowerHandler*>(handler)->m_topology;
    for (auto element : paused.mapped()) (void)mesh->addTopologyHandler(handler, element);
    handler->m_registeredElements = paused.mapped();
  }
}

struct Wanted {
  Base::SPtr object;
  Objects components, children;
};

// A node also lists its components by kind, in the order that they came. So all that follow the
// first difference are taken out.
void take_out(const Wanted& wanted) {
  auto* node = dynamic_cast<Node*>(wanted.object.get());
  Objects now = arranged_components_of(*wanted.object);
  for (auto at = std::ranges::mismatch(now, wanted.components).in1; at != now.end(); ++at) {
    BaseObject* component = (*at)->toBaseObject();
    if (node) node->removeObject(component);
    if (!node) wanted.object->toBaseObject()->removeSlave(component);
  }
  for (const auto& child : children_of(*wanted.object)) {
    if (!std::ranges::count(wanted.children, child)) node->removeChild(child->toBaseNode());
  }
}

void put_in(const Wanted& wanted) {
  auto* node = dynamic_cast<Node*>(wanted.object.get());
  for (size_t i = arranged_components_of(*wanted.object).size(); i < wanted.components.size();
       ++i) {
    BaseObject* component = wanted.components[i]->toBaseObject();
    if (node) node->addObject(component);
    if (!node) wanted.object->toBaseObject()->addSlave(component);
  }
  for (size_t i = 0; i < wanted.children.size(); ++i) {
    Objects now = children_of(*node);
    size_t place = std::ranges::find(now, wanted.children[i]) - now.begin();
    if (place == now.size()) node->addChild(wanted.children[i]->toBaseNode());
    node->child.swap(node->child.begin() + i, node->child.begin() + place);
  }
}

template <class State>
void drop_vectors(State& state, int64_t kept) {
  for (BaseData* data : Base::VecData(state.getDataFields())) {
    if (std::less<void*>()(&state, data) && std::less<void*>()(data, &state + 1)) continue;
    auto drop = [&](auto& vectors) {
      auto slot = std::find(vectors.begin(), vectors.end(), data);
      if (slot == vectors.end() || kept-- > 0) return;
      std::erase(state.m_vecData, data);
      std::erase_if(state.m_aliasData, [&](const auto& alias) { return alias.second == data; });
      delete std::exchange(*slot, nullptr);
      while (!vectors.empty() && !vectors.back()) vectors.pop_back();
    };
    drop(state.vectorsCoord);
    drop(state.vectorsDeriv);
    drop(state.vectorsMatrixDeriv);
  }
}

}  // namespace

std::string name_of(const std::type_info& type) {
  std::unique_ptr<char, decltype(&free)> name(
      abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), free);
  return name.get();
}

bool is_scratch(Base& object) {
  if (!object.toBaseObject() || !object.toBaseObject()->getMaster()) return false;
  return name_of(typeid(object)).starts_with("sofa::component::linearsystem::") &&
         !dynamic_cast<sofa::core::behavior::BaseMatrixLinearSystem*>(&object);
}

BaseData& take_data(Request& request) {
  Base& owner = take_object(request);
  std::string name = request.text();
  for (BaseData* data : owner.getDataFields()) {
    if (name_of(*data) == name) return *data;
  }
  throw Refusal("'" + name_of(owner) + "' has no Data '" + name + "'");
}

Base* owner_of(TopologyHandler& handler) {
  auto* data = static_cast<FollowerHandler&>(handler).m_topologyData;
  return data ? data->getOwner() : nullptr;
}

void note_own_nodes(Node& root) {
  std::vector<Node*> nodes = Graph(root, first_layout).all<Node>();
  auto of_contacts = made_by_contacts(root);
  std::erase_if(nodes, [&](Node* node) { return of_contacts.contains(node); });
  note_loaded_nodes(nodes);
}

void list_structure(Node& root, Reply& reply) {
  Graph graph(root);
  auto of_contacts = made_by_contacts(root);
  for (auto [object, parent] : graph.entries()) {
    if (parent >= 0 && of_contacts.contains(graph.entries()[parent].object))
      of_contacts.insert(object);
    reply.add(address_of(object)).add(name_of(*object));
    reply.add(name_of(typeid(*object))).add(object->getTemplateName());
    reply.add(is_scratch(*object) ? "solver" : of_contacts.contains(object) ? "contact" : "");
    reply.add(packed(components_of(*object)));
    reply.add(packed(children_of(*object))).add(links_of(*object)).add(parents_of(*object));
    reply.add(open_data_of(*object));
  }
}

void remove_contacts(Node& root) {
  for (auto* manager : Graph(root).all<sofa::core::collision::ContactManager>()) manager->cleanup();
}

void arrange(Node& root, Request& request) {
  std::vector<Wanted> all;
  while (!request.done()) {
    all.push_back({&take_object(request), take_objects(Request(request.bytes())),
                   take_objects(Request(request.bytes()))});
  }
  Graph before(root);
  Objects alive = listed(before.all<Base>());
  for (const Wanted& wanted : all) take_out(wanted);
  for (const Wanted& wanted : all) put_in(wanted);
  Graph after(root);
  for (Base* object : before.all<Base>()) {
    if (!after.seen_.contains(object)) leave(*object);
  }
  for (Base* object : after.all<Base>()) {
    if (!before.seen_.contains(object)) come_back(*object);
  }
}

void arrange_data(Request& request) {
  Base& owner = take_object(request);
  Base::VecData wanted;
  while (!request.done()) wanted.push_back(reinterpret_cast<BaseData*>(request.number()));
  for (BaseData* data : Base::VecData(owner.m_vecData)) {
    if (std::ranges::count(wanted, data)) continue;
    data->setParent(nullptr);
    owner.removeData(data);
  }
  for (BaseData* data : wanted) {
    if (!std::ranges::count(owner.m_vecData, data)) owner.addData(data);
  }
  owner.m_vecData = wanted;
}

void set_link(Request& request) {
  Base& owner = take_object(request);
  std::string name = request.text();
  auto* link = owner.findLink(name);
  if (!link) throw Refusal("'" + name_of(owner) + "' has no Link '" + name + "'");
  Objects targets = take_objects(Request(request.bytes()));
  link->_doClear_();
  for (const auto& target : targets) link->add(target.get(), "");
}

void set_parent(Request& request) {
  BaseData& data = take_data(request);
  data.setParent(request.done() ? nullptr : &take_data(request));
}

void drop_vectors(Request& request) {
  using sofa::component::statecontainer::MechanicalObject;
  Base& object = take_object(request);
  when<MechanicalObject<Vec1Types>, MechanicalObject<Vec2Types>, MechanicalObject<Vec3Types>,
       MechanicalObject<Vec6Types>, MechanicalObject<Rigid2Types>, MechanicalObject<Rigid3Types>>(
      object, [&](auto& state) { drop_vectors(state, request.number()); });
}

}  // namespace simsnap

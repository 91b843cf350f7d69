#include "graph.hpp"

#include "arena.hpp"

namespace simsnap {
namespace {

std::unordered_set<const void*> loaded_nodes;

// What an assembled matrix gives each mapping. That of a contact never adds to it.
bool is_idle_accumulator(Base& object) {
  return object.getTemplateName() == "GeometricStiffness" && is_in_contact_node(object);
}

std::vector<Base*> below(Base& object) {
  std::vector<Base*> found;
  if (auto* node = dynamic_cast<Node*>(&object)) {
    for (const auto& component : node->object) found.push_back(component.get());
    for (const auto& child : node->child) found.push_back(child.get());
  } else if (auto* component = dynamic_cast<BaseObject*>(&object)) {
    for (const auto& slave : component->getSlaves()) found.push_back(slave.get());
  }
  return found;
}

// As a path spells it.
std::string spelled(const std::string& name) {
  if (name.empty()) return "% (which stands for an empty name)";
  std::string result;
  for (char letter : name) {
    char code[4] = {letter};
    if (std::strchr("%/.#", letter)) std::snprintf(code, sizeof code, "%%%02X", letter);
    result += code;
  }
  return result;
}

template <class T>
T& pick(const std::vector<T*>& candidates, Request& path, const Base& owner) {
  std::string wanted = path.text(), choices;
  int64_t rank = path.number();
  for (T* candidate : candidates) {
    if (name_of(*candidate) == wanted && --rank == 0) return *candidate;
  }
  for (T* candidate : candidates) {
    std::string name = name_of(*candidate);
    // An empty name goes first, so that the cut below keeps it.
    choices.insert(name.empty() ? 0 : choices.size(), ", " + spelled(name));
  }
  if (!choices.empty()) choices.replace(0, 2, "; it has ");
  throw Refusal("'" + name_of(owner) + "' has no '" + wanted + "'" + choices.substr(0, 600));
}

}  // namespace

void Graph::visit(Base& object, int64_t parent) {
  if (!seen_.insert(&object).second) return;
  int64_t index = entries_.size();
  entries_.push_back({&object, parent});
  for (Base* each : below(object)) {
    if (layout == first_layout || !is_idle_accumulator(*each)) visit(*each, index);
  }
}

std::vector<BaseData*> Graph::data_of(Base& object) const {
  std::vector<BaseData*> all = object.getDataFields();
  if (layout == first_layout || !is_in_contact_node(object)) return all;
  // Whether it has these, and at which index, depends on the states that lay there before.
  std::erase_if(all, [](BaseData* data) {
    return data->getGroup() == "EulerImplicitSolver" || data->getName().starts_with("null(");
  });
  return all;
}

void note_loaded_nodes(const std::vector<Node*>& nodes) {
  arena::Outside outside;
  loaded_nodes = {nodes.begin(), nodes.end()};
}

bool is_in_contact_node(Base& object) {
  auto* component = dynamic_cast<BaseObject*>(&object);
  while (component && component->getMaster()) component = component->getMaster();
  auto* node = component ? dynamic_cast<Node*>(component->getContext()) : nullptr;
  return node && !loaded_nodes.empty() && !loaded_nodes.contains(node);
}

const std::string& name_of(const Base& object) { return object.name.m_value.getValue(); }

std::string name_of(const BaseData& data, Layout layout) {
  if (layout == first_layout || !data.getOwner()->toBaseMechanicalState()) return data.getName();
  // Multistep solvers rename these after their place in the history.
  for (const char* name : {"position", "velocity", "force"}) {
    if (data.getOwner()->findData(name) == &data) return name;
  }
  return data.getName();
}

BaseData& find_data(Node& root, Request& path) {
  Base* owner = &root;
  for (int64_t left = path.number(); left > 1; --left) owner = &pick(below(*owner), path, *owner);
  return pick<BaseData>(owner->getDataFields(), path, *owner);
}

}  // namespace simsnap

#include "graph.hpp"

namespace simsnap {
namespace {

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

const std::string& name_of(const BaseData& data) { return data.getName(); }
using simsnap::name_of;

template <class T>
T& pick(const std::vector<T*>& candidates, Request& path, const Base& owner) {
  std::string wanted = path.text(), choices;
  int64_t rank = path.number();
  for (T* candidate : candidates) {
    if (name_of(*candidate) == wanted && --rank == 0) return *candidate;
  }
  for (T* candidate : candidates)
    choices += (choices.empty() ? "; it has " : ", ") + name_of(*candidate);
  throw Refusal("'" + name_of(owner) + "' has no '" + wanted + "'" + choices.substr(0, 600));
}

}  // namespace

void Graph::visit(Base& object, int64_t parent) {
  if (!seen_.insert(&object).second) return;
  int64_t index = entries_.size();
  entries_.push_back({&object, parent});
  for (Base* each : below(object)) visit(*each, index);
}

const std::string& name_of(const Base& object) { return object.name.m_value.getValue(); }

BaseData& find_data(Node& root, Request& path) {
  Base* owner = &root;
  for (int64_t left = path.number(); left > 1; --left) owner = &pick(below(*owner), path, *owner);
  return pick<BaseData>(owner->getDataFields(), path, *owner);
}

}  // namespace simsnap

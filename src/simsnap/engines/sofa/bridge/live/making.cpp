// Makes the nodes and components that a snapshot has and the scene lacks.
#include <sofa/core/ObjectFactory.h>

#include "hooks.hpp"
#include "structure.hpp"
#include "fields.hpp"

namespace simsnap {
namespace {

using sofa::core::ObjectFactory;

BaseObject::SPtr make_component(Node& node, const std::string& cpp_class) {
  for (const auto& [name, entry] : ObjectFactory::getInstance()->registry) {
    if (cpp_class.find(entry->className) == cpp_class.npos) continue;
    for (const auto& [template_name, creator] : entry->creatorMap) {
      if (name_of(creator->type()) != cpp_class) continue;
      sofa::core::objectmodel::BaseObjectDescription description("", name.c_str());
      // It loads a library as it is made, which a snapshot is not to choose.
      if (name == "RequiredPlugin") description.setAttribute("pluginName", "Sofa.Component");
      return creator->createInstance(&node, &description);
    }
  }
  throw Refusal("SOFA has not loaded the class " + cpp_class);
}

}  // namespace

Base& make(Request& request) {
  Node& parent = take_object<Node>(request);
  std::string cpp_class = request.text(), name = request.text();
  if (cpp_class.empty()) return *parent.createChild(name);
  BaseObject::SPtr made = make_component(parent, cpp_class);
  if (!made) throw Refusal("SOFA cannot make a " + cpp_class);
  if (made->getContext() != &parent) parent.addObject(made);
  made->setName(name);
  return *made;
}

void fill(Node& root, Request& request) {
  Base& object = take_object(request);
  Fields values = take_fields(Request(request.bytes()));
  Fields internal = take_fields(Request(request.bytes()));
  Graph graph(root);
  AddressSpace addresses;
  Archive archive(Archive::Mode::load, internal, graph, addresses);
  archive_state_vectors(object, archive);
  archive_opaque_data(object, archive);
  // Some Data appear only once others are read, as the inputs of an engine that merges meshes do.
  for (const auto& [name, value] : values) {
    bool is_set = request.number(), is_text = request.number();
    for (BaseData* data : graph.data_of(object)) {
      if (name_of(*data) != name) continue;
      is_text ? void(data->read(value.bytes)) : DataView(*data).write(value);
      data->m_isSet = is_set;
    }
  }
}

void start(Request& request) {
  Base& object = take_object(request);
  bool is_second_pass = request.number();
  if (auto* component = object.toBaseObject())
    return is_second_pass ? component->bwdInit() : component->init();
  auto& node = dynamic_cast<Node&>(object);
  is_second_pass ? node.setDefaultVisualContextValue() : node.initialize();
}

}  // namespace simsnap

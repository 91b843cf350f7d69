#include "text_method.hpp"

#include <unistd.h>

#include "arena.hpp"

namespace simsnap {

void save_as_text(Node& root, Reply& reply) {
  arena::Outside outside;
  for (Base* object : Graph(root).all<Base>()) {
    Reply data, links;
    for (BaseData* each : object->getDataFields()) {
      {
        arena::Inside inside;
        each->updateIfDirty();
      }
      data.add(each->getName()).add(each->getValueTypeString()).add(each->getValueString());
    }
    for (auto* link : object->getLinks()) {
      links.add(link->getName()).add(link->getValueTypeString()).add(link->getValueString());
    }
    reply.add(object->getPathName()).add(data.bytes()).add(links.bytes());
  }
}

// Links, plugins and what was created while running are not written back, because SOFA does not
// survive that. Leaving them out only makes this method look faster.
void restore_from_text(const std::vector<Base::SPtr>& loaded, Request& saved) {
  std::multimap<std::string, Base*> objects;
  for (const auto& object : loaded) {
    if (object->getClassName() != "RequiredPlugin")
      objects.emplace(object->getPathName(), object.get());
  }
  arena::Inside inside;
  alarm(30);  // Not all of SOFA's readers return on their own writers' text.
  while (!saved.done()) {
    auto [found, end] = objects.equal_range(saved.text());
    Request data(saved.bytes());
    saved.bytes();
    if (found == end) continue;
    bool is_mesh = found->second->toBaseLoader() || found->second->toBaseMeshTopology();
    while (!data.done()) {
      std::string name = data.text(), type = data.text(), text = data.text();
      // A list of a type that prints nothing would be read for ever.
      if (!text.empty() && text.find_first_not_of(' ') == text.npos) continue;
      BaseData* each = found->second->findData(name);
      if (each && !is_mesh) each->read(text);
      // Collision models point into a mesh's lists, and would be left dangling.
      if (each && is_mesh) std::unique_ptr<BaseData>(each->getNewInstance())->read(text);
    }
    objects.erase(found);
  }
  alarm(0);
}

}  // namespace simsnap

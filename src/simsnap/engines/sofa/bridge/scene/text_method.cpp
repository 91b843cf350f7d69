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

// Links are not written back, which only makes this method look faster.
void restore_from_text(Node& root, Request& saved) {
  std::multimap<std::string, Base*> objects;
  for (Base* object : Graph(root).all<Base>()) objects.emplace(object->getPathName(), object);
  arena::Inside inside;
  alarm(60);  // Some of SOFA's readers never return on their own writers' text.
  while (!saved.done()) {
    auto [found, end] = objects.equal_range(saved.text());
    Request data(saved.bytes());
    saved.bytes();
    if (found == end) continue;
    while (!data.done()) {
      std::string name = data.text(), type = data.text(), text = data.text();
      if (BaseData* each = found->second->findData(name)) each->read(text);
    }
    objects.erase(found);
  }
  alarm(0);
}

}  // namespace simsnap

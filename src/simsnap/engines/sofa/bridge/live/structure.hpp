// Which objects a scene has and how they are linked, for scenes whose users change that.
// Requests name objects by their addresses, which Python takes from `list_structure`, not files.
#pragma once

#include "graph.hpp"

namespace simsnap {

template <class T = Base>
T& take_object(Request& request) {
  auto* object = dynamic_cast<T*>(reinterpret_cast<Base*>(request.number()));
  if (!object) throw Refusal("it is another kind of object");
  return *object;
}

BaseData& take_data(Request& request);

// Tells the graph which nodes are not those of contacts.
void note_own_nodes(Node& root);
// For each object: its address, name and C++ class, what in SOFA made it, what lies below it, and
// the targets of its Links and of its Data's parents, and the Data that Python can add to.
void list_structure(Node& root, Reply& reply);
void remove_contacts(Node& root);
// Takes objects, each with the components or slaves and the children that it is to have.
void arrange(Node& root, Request& request);
// Takes a node or a component written in Python, and the Data that it is to have.
void arrange_data(Request& request);
void set_link(Request& request);
void set_parent(Request& request);
// Takes a state, and how many of the vectors that solvers added it is to keep.
void drop_vectors(Request& request);

// Takes a node, a C++ class, or none for a child node, and a name.
Base& make(Request& request);
// Takes a new object, its Data and internal state, and for each Data whether it is set and is text.
void fill(Node& root, Request& request);
// Takes a new object, and which of SOFA's two passes of initialisation it is to get.
void start(Request& request);

std::string name_of(const std::type_info& type);
Base* owner_of(sofa::core::topology::TopologyHandler& handler);

}  // namespace simsnap

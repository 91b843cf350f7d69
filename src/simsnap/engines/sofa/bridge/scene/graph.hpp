// The walk over a scene. SOFA's own visitors skip inactive nodes and update caches; this does not.
#pragma once

#include "sofa.hpp"
#include "wire.hpp"

namespace simsnap {

// The layouts of a tree. Each adds internal state to the one before.
enum Layout : int64_t { first_layout = 1, second_layout = 2, third_layout = 3, newest_layout = 3 };

// Every node, component and slave once, parents first. A node with several parents stands under
// the first that the walk meets.
//
// From layout 2 on, the scratch that solvers attach to a contact's own nodes is left out: each
// step makes it if it is missing, and fills it before reading it.
class Graph {
 public:
  struct Entry {
    Base* object;
    int64_t parent;  // -1 for the root.
  };

  explicit Graph(Node& root, Layout layout = newest_layout) : layout(layout) { visit(root, -1); }

  const Layout layout;

  std::vector<BaseData*> data_of(Base& object) const;

  const std::vector<Entry>& entries() const { return entries_; }

  template <class T>
  std::vector<T*> all() const {
    std::vector<T*> found;
    for (const Entry& entry : entries_) {
      if (auto* object = dynamic_cast<T*>(entry.object)) found.push_back(object);
    }
    return found;
  }

 private:
  void visit(Base& object, int64_t parent);

  std::vector<Entry> entries_;
  std::unordered_set<Base*> seen_;
};

const std::string& name_of(const Base& object);
// From layout 2 on, the name that it was declared with.
std::string name_of(const BaseData& data, Layout layout = newest_layout);

// Call once the scene is loaded. Only contacts add nodes after that.
void note_loaded_nodes(const std::vector<Node*>& nodes);
bool is_in_contact_node(Base& object);

// Reads a path, as a count and that many pairs of a name and its rank among equals, the last of
// which names a Data.
BaseData& find_data(Node& root, Request& path);

}  // namespace simsnap

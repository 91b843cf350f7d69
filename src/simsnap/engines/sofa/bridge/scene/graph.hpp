// The walk over a scene. SOFA's own visitors skip inactive nodes and update caches; this does not.
#pragma once

#include "sofa.hpp"
#include "wire.hpp"

namespace simsnap {

// Every node, component and slave once, parents first. A node with several parents stands under
// the first that the walk meets.
class Graph {
 public:
  struct Entry {
    Base* object;
    int64_t parent;  // -1 for the root.
  };

  explicit Graph(Node& root) { visit(root, -1); }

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

// Reads a path, as a count and that many pairs of a name and its rank among equals, the last of
// which names a Data.
BaseData& find_data(Node& root, Request& path);

}  // namespace simsnap

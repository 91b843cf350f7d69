// In Python's process, SOFA allocates from the C library's heap. These stand in for the worker's.
#include "host.hpp"

#include <malloc.h>
#include <sofa/core/DataTrackerCallback.h>
#include <sofa/defaulttype/RigidTypes.h>

#include <iostream>

#include "arena.hpp"
#include "live_hooks.hpp"
#include "structure.hpp"

namespace simsnap {

namespace arena {

Scope::Scope(bool) {}
Scope::~Scope() {}
Bytes mapped() { return {}; }
Bytes used() { return {}; }
size_t size_of(const void* block) { return malloc_usable_size(const_cast<void*>(block)); }

// C's `rand` belongs to the whole process, and the classes held here draw only names from it.
Random& random_state() {
  static Random unused{};
  return unused;
}

}  // namespace arena

void log(int level, std::string_view sender, std::string_view text) {
  if (level >= 40) std::cerr << sender << ": " << text << "\n";
}

size_t size_of_value(const BaseData& data, const void* value) {
  const auto& info = *data.getValueTypeInfo();
  // SOFA's text for a rigid mass leaves out what follows from it, and reading computes none of that.
  using namespace sofa::defaulttype;
  if (*info.type_info() == typeid(Rigid3Mass)) return sizeof(Rigid3Mass);
  if (*info.type_info() == typeid(Rigid2Mass)) return sizeof(Rigid2Mass);
  if (!info.ValidInfo() || !info.FixedSize() || !info.SimpleLayout() || info.Text()) return 0;
  size_t size = info.size() * info.byteSize();
  return size <= arena::size_of(value) ? size : 0;
}

bool loads_scene_again() { return false; }

bool is_stray(sofa::core::objectmodel::DDGNode& listener, const Graph& graph) {
  Base* owner = dynamic_cast<Base*>(&listener);
  if (auto* callback = dynamic_cast<sofa::core::DataTrackerCallback*>(&listener))
    owner = callback->m_owner;
  if (auto* handler = dynamic_cast<sofa::core::topology::TopologyHandler*>(&listener))
    owner = owner_of(*handler);
  return is_sorter(listener) || (owner && !graph.seen_.contains(owner));
}

}  // namespace simsnap

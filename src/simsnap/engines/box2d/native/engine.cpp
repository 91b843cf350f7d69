#include "engine.hpp"

namespace simsnap::box2d {

void Engine::open(const std::string& path, const Kinds& shape_kinds, const Kinds& joint_kinds) {
  library = Library::at(path);
  bind_symbol(*library, "_Z7b2Alloci", heap_allocate);
  bind_symbol(*library, "_Z6b2FreePv", heap_free);
  bind_symbol(*library, "_ZN16b2BlockAllocator8AllocateEi", block_allocate);
  bind_symbol(*library, "_ZN16b2BlockAllocator4FreeEPvi", block_free);
  bind_symbol(*library, "b2_defaultFilter", default_filter);
  bind_symbol(*library, "b2_defaultListener", default_listener);

  auto vtable = [&](const std::string& name) -> void* {
    void** table;
    bind_symbol(*library, "_ZTV" + std::to_string(name.size()) + name, table);
    return table + 2;  // The first two words are not methods.
  };
  shapes.clear();
  joints.assign(1, {});
  for (auto& [name, size] : shape_kinds) shapes.push_back({name, size, vtable(name)});
  for (auto& [name, size] : joint_kinds) joints.push_back({name, size, vtable(name)});
  contact_vtables[Shape::circle][Shape::circle] = vtable("b2CircleContact");
  contact_vtables[Shape::polygon][Shape::circle] = vtable("b2PolygonAndCircleContact");
  contact_vtables[Shape::polygon][Shape::polygon] = vtable("b2PolygonContact");
  contact_vtables[Shape::edge][Shape::circle] = vtable("b2EdgeAndCircleContact");
  contact_vtables[Shape::edge][Shape::polygon] = vtable("b2EdgeAndPolygonContact");
  contact_vtables[Shape::chain][Shape::circle] = vtable("b2ChainAndCircleContact");
  contact_vtables[Shape::chain][Shape::polygon] = vtable("b2ChainAndPolygonContact");
}

}  // namespace simsnap::box2d

#include "library.hpp"

#include <dlfcn.h>

namespace munk {

void Library::open(const std::string& path) {
  void* module = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (!module) throw Unsupported("cannot find Pymunk's loaded library " + path);
  auto find = [&]<class T>(T& slot, const std::string& name) {
    slot = reinterpret_cast<T>(dlsym(module, name.c_str()));
    if (!slot) throw Unsupported("this build of Pymunk does not export " + name);
  };
  find(new_space, "cpSpaceNew");
  find(free_space, "cpSpaceFree");
  find(use_grid, "cpSpaceUseSpatialHash");
  find(remove_body, "cpSpaceRemoveBody");
  find(remove_shape, "cpSpaceRemoveShape");
  find(add_handler, "cpSpaceAddCollisionHandler");
  find(remove_from_set, "cpHashSetRemove");
  find(idle_handler, "cpCollisionHandlerDoNothing");

  Space* probe = new_space();
  tree_kind = probe->static_index->kind;
  new_handler = *add_handler(probe, 0, 0);
  new_handler.type_a = new_handler.type_b = Handler::kAnyType;
  free_space(probe);
}

size_t Library::words_of(const Constraint& constraint) const {
  for (auto [kind, words] : constraint_words) {
    if (kind == constraint.kind) return words;
  }
  throw Unsupported("a constraint is of a kind that Pymunk does not define; take it out");
}

}  // namespace munk

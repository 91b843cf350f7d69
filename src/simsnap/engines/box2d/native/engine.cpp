#include "engine.hpp"

#include <dlfcn.h>
#include <nanobind/nanobind.h>

namespace nb = nanobind;

namespace simsnap::box2d {

void Engine::open(const std::string& path) {
  library = dlopen(path.c_str(), RTLD_NOW | RTLD_NOLOAD);
  if (!library) refuse("cannot find Box2D's library " + path + " in this process");
  auto bind = [&]<class T>(T& slot, const char* name) { slot = reinterpret_cast<T>(symbol(name)); };
  bind(heap_allocate, "_Z7b2Alloci");
  bind(heap_free, "_Z6b2FreePv");
  bind(block_allocate, "_ZN16b2BlockAllocator8AllocateEi");
  bind(block_free, "_ZN16b2BlockAllocator4FreeEPvi");
  bind(default_filter, "b2_defaultFilter");
  bind(default_listener, "b2_defaultListener");
}

void* Engine::symbol(const std::string& name) const {
  void* address = dlsym(library, name.c_str());
  if (!address) refuse("this build of Box2D lacks " + name + "; install box2d 2.3.10 from PyPI");
  return address;
}

void refuse(const std::string& cause) {
  nb::object error = nb::module_::import_("simsnap.model.errors").attr("UnsupportedError");
  PyErr_SetString(error.ptr(), cause.c_str());
  throw nb::python_error();
}

}  // namespace simsnap::box2d

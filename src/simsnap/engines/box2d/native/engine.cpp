#include "engine.hpp"

#include <nanobind/nanobind.h>

namespace nb = nanobind;

namespace simsnap::box2d {

void Engine::open(const std::string& path) {
  library = Library::at(path);
  auto bind = [&]<class T>(T& slot, const char* name) { slot = reinterpret_cast<T>(symbol(name)); };
  bind(heap_allocate, "_Z7b2Alloci");
  bind(heap_free, "_Z6b2FreePv");
  bind(block_allocate, "_ZN16b2BlockAllocator8AllocateEi");
  bind(block_free, "_ZN16b2BlockAllocator4FreeEPvi");
  bind(default_filter, "b2_defaultFilter");
  bind(default_listener, "b2_defaultListener");
}

void* Engine::symbol(const std::string& name) const {
  void* address = library->find(name.c_str());
  if (!address) refuse_build("lacks " + name);
  return address;
}

[[noreturn]] static void fail(const char* module, const char* type, const std::string& cause) {
  PyErr_SetString(nb::module_::import_(module).attr(type).ptr(), cause.c_str());
  throw nb::python_error();
}

void refuse(const std::string& cause) { fail("simsnap.model.errors", "UnsupportedError", cause); }

void refuse_build(const std::string& difference) {
  fail("simsnap.engines._kit.gate", "Unconfirmed", "this build " + difference);
}

}  // namespace simsnap::box2d

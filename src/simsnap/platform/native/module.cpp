// What `simsnap doctor` asks of the operating system.
#include <nanobind/nanobind.h>

#include <vector>

#include "region.hpp"

namespace {

// Tries it, since the kernel's version, a container's filter and the environment all have a say.
bool tracks_pages() {
  std::vector<char> memory(1 << 20, 1);
  simsnap::Region region(memory.data(), memory.size());
  region.save();
  return region.tracked();
}

}  // namespace

NB_MODULE(_native, module) { module.def("tracks_pages", tracks_pages); }

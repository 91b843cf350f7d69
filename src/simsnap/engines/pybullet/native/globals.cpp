#include "globals.hpp"

#include <cstring>
#include <stdexcept>

#include "symbols.hpp"

namespace simsnap::bullet {
namespace {

struct Variable {
  const char* symbol;
  size_t size;
  void* address = nullptr;

  template <class T>
  T& as() const {
    return *static_cast<T*>(address);
  }
};

Variable threshold{"gContactBreakingThreshold", sizeof(double)};
Variable caching{"_ZL18gEnableFileCaching", sizeof(int)};
Variable search_path{"_ZL21sAdditionalSearchPath", 4096};
Variable meshes{"_ZL17gCachedObjResults", sizeof Caches::meshes};
Variable textures{"_ZL21gCachedTextureResults", sizeof Caches::textures};
Variable work_vector{"_ZN8VectorRn10WorkVectorE", sizeof Caches::work_vector};
Variable names{"_ZL4gUid", sizeof(int)};
Variable contact_order{"_ZL4seed", sizeof(uint64_t)};
Variable clients{"sPhysicsClients1", 1024 * sizeof(void*)};

}  // namespace

void locate_globals(const Library& engine, const std::string& path) {
  Variable* wanted[] = {&threshold,   &caching, &search_path,   &meshes, &textures,
                        &work_vector, &names,   &contact_order, &clients};
  each_symbol(engine, path, [&](const Symbol& symbol) {
    if (!symbol.is_variable) return;
    for (Variable* each : wanted) {
      if (symbol.size != each->size || std::strcmp(symbol.name, each->symbol)) continue;
      if (each->address) throw std::runtime_error(std::string("it has two ") + each->symbol);
      each->address = symbol.address;
    }
  });
  for (Variable* each : wanted) {
    if (each->address) continue;
    throw std::runtime_error(std::string("its library is stripped or differs: no symbol ") +
                             each->symbol + " of " + std::to_string(each->size) + " bytes");
  }
}

void Globals::fetch() {
  settings.contact_breaking_threshold = threshold.as<double>();
  settings.file_caching = caching.as<int>();
  settings.search_path = &search_path.as<char>();
  counters = {names.as<int>(), contact_order.as<uint64_t>()};
  std::memcpy(&caches.meshes, meshes.address, meshes.size);
  std::memcpy(&caches.textures, textures.address, textures.size);
  std::memcpy(&caches.work_vector, work_vector.address, work_vector.size);
}

void Globals::install() const {
  threshold.as<double>() = settings.contact_breaking_threshold;
  caching.as<int>() = settings.file_caching;
  char* path = &search_path.as<char>();
  path[settings.search_path.copy(path, search_path.size - 1)] = 0;
  names.as<int>() = counters.names;
  contact_order.as<uint64_t>() = counters.contact_order;
  std::memcpy(meshes.address, &caches.meshes, meshes.size);
  std::memcpy(textures.address, &caches.textures, textures.size);
  std::memcpy(work_vector.address, &caches.work_vector, work_vector.size);
}

void*& default_client() { return clients.as<void*>(); }

}  // namespace simsnap::bullet

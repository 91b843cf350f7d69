#include "globals.hpp"

#include <cstring>
#include <fstream>
#include <stdexcept>
#include <vector>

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

template <class T>
std::vector<T> read_table(std::ifstream& file, size_t offset, size_t bytes) {
  std::vector<T> table(bytes / sizeof(T));
  file.seekg(offset).read(reinterpret_cast<char*>(table.data()), table.size() * sizeof(T));
  if (!file) throw std::runtime_error("its library cannot be read");
  return table;
}

}  // namespace

void locate_globals(const Library& engine, const std::string& path) {
  Variable* wanted[] = {&threshold,   &caching, &search_path,   &meshes, &textures,
                        &work_vector, &names,   &contact_order, &clients};
  std::ifstream file(path, std::ios::binary);
  auto header = read_table<ElfW(Ehdr)>(file, 0, sizeof(ElfW(Ehdr)))[0];
  auto sections = read_table<ElfW(Shdr)>(file, header.e_shoff, header.e_shnum * sizeof(ElfW(Shdr)));
  for (const auto& section : sections) {
    if (section.sh_type != SHT_SYMTAB) continue;
    const auto& strings = sections.at(section.sh_link);
    auto names = read_table<char>(file, strings.sh_offset, strings.sh_size);
    for (const auto& symbol : read_table<ElfW(Sym)>(file, section.sh_offset, section.sh_size)) {
      if (ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT) continue;
      for (Variable* each : wanted) {
        if (symbol.st_size == each->size && !std::strcmp(&names.at(symbol.st_name), each->symbol)) {
          if (each->address) throw std::runtime_error(std::string("it has two ") + each->symbol);
          each->address = reinterpret_cast<void*>(engine.base() + symbol.st_value);
        }
      }
    }
  }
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

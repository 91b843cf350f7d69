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
Variable clients{"sPhysicsClients1", most_clients * sizeof(void*)};
Variable methods{"sPhysicsClientsGUI", most_clients * sizeof(int)};
Variable never_profiled{"gProfileDisabled", sizeof(bool)};
Variable enter_zone[] = {{"_ZL13bts_enterFunc", sizeof(void*)}, {"_ZL13b3s_enterFunc", sizeof(void*)}};
Variable leave_zone[] = {{"_ZL13bts_leaveFunc", sizeof(void*)}, {"_ZL13b3s_leaveFunc", sizeof(void*)}};

size_t size_of_string = 8;
void *load_mesh, *plain_files_vtable;

struct Array {
  int unused, size, capacity;
  const char* data;
  bool owns_data;
};

// The last of a b3HashMap's four arrays has its keys: a std::string and its hash.
const Array& mesh_keys() { return (&meshes.as<Array>())[3]; }

}  // namespace

void locate_globals() {
  Variable* wanted[] = {&threshold,     &caching,       &search_path,   &meshes,
                        &textures,      &work_vector,   &names,         &contact_order,
                        &clients,       &methods,       &never_profiled,
                        &enter_zone[0], &enter_zone[1], &leave_zone[0], &leave_zone[1]};
  each_symbol([&](const Symbol& symbol) {
    std::string_view name = symbol.name;
    if (name.starts_with("_ZN10UrdfParser") && name.find("cxx11") != name.npos) size_of_string = 32;
    if (name == "_Z15LoadMeshFromObjPKcS0_P21CommonFileIOInterface") load_mesh = symbol.address;
    if (name == "_ZTV21b3BulletDefaultFileIO") plain_files_vtable = symbol.address;
    if (!symbol.is_variable) return;
    for (Variable* each : wanted) {
      if (symbol.size != each->size || name != each->symbol) continue;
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
  std::memcpy(&caches.meshes, meshes.address, meshes.size);
  std::memcpy(&caches.textures, textures.address, textures.size);
  std::memcpy(&caches.work_vector, work_vector.address, work_vector.size);
}

void Globals::install() const {
  threshold.as<double>() = settings.contact_breaking_threshold;
  caching.as<int>() = settings.file_caching;
  char* path = &search_path.as<char>();
  path[settings.search_path.copy(path, search_path.size - 1)] = 0;
  std::memcpy(meshes.address, &caches.meshes, meshes.size);
  std::memcpy(textures.address, &caches.textures, textures.size);
  std::memcpy(work_vector.address, &caches.work_vector, work_vector.size);
}

Counters read_counters() { return {names.as<int>(), contact_order.as<uint64_t>()}; }

static void write_counters(const Counters& counters) {
  names.as<int>() = counters.names;
  contact_order.as<uint64_t>() = counters.contact_order;
}

// Never destroyed: PyBullet disconnects its clients at exit.
SharedCounters& SharedCounters::of_process() {
  static auto& counters = *new SharedCounters;
  return counters;
}

SharedCounters& SharedCounters::installed() {
  static auto& counters = *new SharedCounters(of_process());
  return counters;
}

void SharedCounters::install() const {
  if (*this == installed()) return;
  *installed().kept_ = read_counters();
  write_counters(*kept_);
  installed() = *this;
}

Counters SharedCounters::get() const { return *this == installed() ? read_counters() : *kept_; }

void SharedCounters::set(const Counters& counters) const {
  *kept_ = counters;
  if (*this == installed()) write_counters(counters);
}

int cached_mesh_count() { return mesh_keys().size; }

const char* cached_mesh_path(int index) {
  return *reinterpret_cast<char* const*>(mesh_keys().data + index * (size_of_string + 8));
}

void cache_mesh(const char* path, const char* folder) {
  if (!load_mesh || !plain_files_vtable) return;
  // A b3BulletDefaultFileIO with no open file is all zeros after the pointer into its vtable.
  void* files[2048] = {static_cast<void**>(plain_files_vtable) + 2};
  reinterpret_cast<void* (*)(const char*, const char*, void*)>(load_mesh)(path, folder, files);
}

void*& client_with_id(int id) { return (&clients.as<void*>())[id]; }

bool is_direct(int id) { return client_with_id(id) && (&methods.as<int>())[id] == 2; }

size_t string_size() { return size_of_string; }

ProfileZones profile_zones(int profiler) {
  return {enter_zone[profiler].as<void (*)(const char*)>(), leave_zone[profiler].as<void (*)()>()};
}

void set_profile_zones(int profiler, ProfileZones zones) {
  enter_zone[profiler].as<void (*)(const char*)>() = zones.enter;
  leave_zone[profiler].as<void (*)()>() = zones.leave;
}

bool has_profiled() { return !never_profiled.as<bool>(); }

}  // namespace simsnap::bullet

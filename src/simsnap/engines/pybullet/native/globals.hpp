// PyBullet's process-wide variables that hold state. Each connection has a copy of its own.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>

namespace simsnap::bullet {

// What a call on any connection sets for all of them.
struct Settings {
  double contact_breaking_threshold = 0;
  int file_caching = 0;
  std::string search_path;

  bool operator==(const Settings&) const = default;
};

// The caches of parsed meshes and textures, and the inverse kinematics' scratch vector. They
// point into a connection's heap. Zeros are empty ones.
struct Caches {
  std::array<std::byte, 128> meshes{}, textures{};
  std::array<std::byte, 24> work_vector{};
};

struct Globals {
  Settings settings;
  Caches caches;

  // Copies the engine's variables to this, and this to them.
  void fetch();
  void install() const;
};

// Sequences that PyBullet keeps once per process, so that its connections draw on them in turn.
struct Counters {
  // Numbers the links and joints that an MJCF file leaves without a name.
  int names = 0;
  // Shuffles the contacts between deformable bodies. Only the low 32 bits are used.
  uint64_t contact_order = 243703;

  bool operator==(const Counters&) const = default;
};

// One set of them, which copies of this object share. There is a single set until a restore, which
// must not rewind the connections that it is not about.
class SharedCounters {
 public:
  // The set that new, GUI and remote connections draw on.
  static SharedCounters& of_process();

  explicit SharedCounters(Counters first = {}) : kept_(std::make_shared<Counters>(first)) {}

  // Makes the engine draw on this set.
  void install() const;
  Counters get() const;
  void set(const Counters& counters) const;

  bool operator==(const SharedCounters&) const = default;

 private:
  static SharedCounters& installed();

  std::shared_ptr<Counters> kept_;  // Out of date while it is installed.
};

// Finds the variables by name and size in the symbol table of the library, or throws runtime_error.
void locate_globals();

Counters read_counters();

// The engine's cache of parsed OBJ files. `cache_mesh` has it open and parse one.
int cached_mesh_count();
const char* cached_mesh_path(int index);
void cache_mesh(const char* path, const char* folder);

// PyBullet's table of clients, by id. Calls without a `physicsClientId` go to the first.
constexpr int most_clients = 1024;
void*& client_with_id(int id);
bool is_direct(int id);

// The size of a std::string in the library: 8 in PyPI's wheels, which have the old C++ ABI.
size_t string_size();

// What one of Bullet's two profilers, 0 or 1, calls around each timed piece of work.
struct ProfileZones {
  void (*enter)(const char* name);
  void (*leave)();
};
ProfileZones profile_zones(int profiler);
void set_profile_zones(int profiler, ProfileZones zones);
// Whether a log of profile timings was ever started.
bool has_profiled();

}  // namespace simsnap::bullet

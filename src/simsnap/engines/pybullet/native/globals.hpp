// PyBullet's process-wide variables that hold state. Each connection has a copy of its own.
#pragma once

#include <array>
#include <string>

#include "imports.hpp"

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

// Sequences that every connection starts afresh, as the first one in a process does.
struct Counters {
  // Numbers the links and joints that an MJCF file leaves without a name.
  int names = 0;
  // Shuffles the contacts between deformable bodies. Only the low 32 bits are used.
  uint64_t contact_order = 243703;
};

struct Globals {
  Settings settings;
  Caches caches;
  Counters counters;

  // Copies the engine's variables to this, and this to them.
  void fetch();
  void install() const;
};

// Finds the variables by name and size in the symbol table of `path`, or throws runtime_error.
void locate_globals(const Library& engine, const std::string& path);

// The handle that calls without a `physicsClientId` go to.
void*& default_client();

}  // namespace simsnap::bullet

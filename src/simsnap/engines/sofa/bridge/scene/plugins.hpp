// The libraries and classes that are not SOFA's own, of which the bridge knows nothing.
#pragma once

#include "archive.hpp"

namespace simsnap {

// Runs the hooks that a component has through ../include/simsnap_hooks.h, if any.
void archive_plugin_state(Base& object, Archive& archive);

// Call before the scene is parsed. Plugins, and what they need, are the libraries loaded later.
void note_own_libraries();
// Whatever its class is called: a plugin's may have the name of one of SOFA's, or report its base's.
bool is_from_plugin(const Base& object);

struct PluginStatics {
  std::string library;
  std::span<char> bytes;
};
std::vector<PluginStatics> plugin_statics();
// For each of those, the library's name and a digest of the memory that no hook holds.
void digest_plugins(Node& root, Reply& reply);

// Refuses a library that needs another release of SOFA. Loading it would load that release too.
void check_release_of(const std::string& library);
// The same for every plugin that is loaded.
void check_releases();

}  // namespace simsnap

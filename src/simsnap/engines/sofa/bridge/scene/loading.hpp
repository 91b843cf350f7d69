// Starts SOFA and builds a scene from a file, with no display.
#pragma once

#include "sofa.hpp"

namespace simsnap {

// Creates the components. Refuses, naming them, if a file, plugin or component is missing.
Node::SPtr parse_scene(const std::string& path, const std::vector<std::string>& search_paths,
                       const std::vector<std::string>& plugin_folders);
void init_scene(Node& root);

}  // namespace simsnap

// What differs between the worker (commands.cpp) and a scene in Python's own process (../live).
#pragma once

#include "archive.hpp"

namespace simsnap {

// The size of a Data's value of class type; 0 if it is unknown.
size_t size_of_value(const BaseData& data, const void* value);
// Whether a listener's component was taken out of the scene.
bool is_stray(sofa::core::objectmodel::DDGNode& listener, const Graph& graph);
// Whether a restore starts from a scene that has just been loaded.
bool loads_scene_again();
// What the worker gets back by taking the first step again.
void archive_first_step(Base& object, Archive& archive);

}  // namespace simsnap

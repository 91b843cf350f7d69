// Saves and restores a world along with the Python objects that it refers to: callbacks and user
// data.
#pragma once

#include <nanobind/nanobind.h>

namespace simsnap::box2d {

// For after a rebuild, when the engine points to none of the user's callbacks.
void drop_callbacks(nanobind::handle owner);

void bind_references(nanobind::module_& module);

}  // namespace simsnap::box2d

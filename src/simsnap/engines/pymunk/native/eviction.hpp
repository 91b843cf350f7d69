// Takes an object out of whatever space holds it, without running any callback of the user's.
#pragma once

#include <utility>
#include <vector>

#include "layout.hpp"

namespace munk {

// Returns each handler with the `separate` function that it had.
std::vector<std::pair<Handler*, Function>> mute_separations(Space& space);

// With its shapes, and with the constraints on it in that space.
void evict(Body& body);
void evict(Shape& shape);
void evict(Constraint& constraint);

}  // namespace munk

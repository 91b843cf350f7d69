// Takes an object out of whatever space holds it, without running any callback of the user's.
#pragma once

#include "layout.hpp"

namespace munk {

// With its shapes, and with the constraints on it in that space.
void evict(Body& body);
void evict(Shape& shape);
void evict(Constraint& constraint);

}  // namespace munk

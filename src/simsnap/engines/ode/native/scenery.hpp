// Spaces that a simulation collides with and does not hold, such as a global one for the terrain.
// That does no harm while they stay as they are, so only one that changes is refused.
#pragma once

#include "scene.hpp"

namespace simsnap::ode {

// Notes from now on which spaces collide with each other. The layout must be confirmed.
void watch_meetings(const Library& library);

// Fills in the spaces outside a new state that its own have met.
void note_scenery(State& state);
// Whether one of them has changed since `state` was saved.
bool scenery_has_changed(const State& state);

}  // namespace simsnap::ode

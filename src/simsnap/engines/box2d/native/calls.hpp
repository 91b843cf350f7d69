// Notices when the engine is inside a call that may run Python code.
#pragma once

namespace simsnap::box2d {

// From now on, each such call holds a `World::Call` on its world.
void watch_calls();

}  // namespace simsnap::box2d

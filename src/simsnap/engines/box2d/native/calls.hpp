// Notices the engine's calls that can run a user's callback.
#pragma once

#include <nanobind/nanobind.h>

namespace simsnap::box2d {

class World;

// `function` is one of the binding's, whose first argument is a world or a body.
void watch_call(nanobind::handle function, bool is_step);
// Whether a watched call is at work on `world`, in any thread.
bool is_in_a_call(const World& world);

// Calls `notify` before the next call of `function`, by whatever name. For one function only.
void before_first_call(nanobind::handle function, nanobind::handle notify);

// Keeps an exception inside the solver from aborting the process, in builds that allow it.
void unwind_stack_allocator();

}  // namespace simsnap::box2d

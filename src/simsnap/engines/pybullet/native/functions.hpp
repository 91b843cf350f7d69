// Wraps the `pybullet` module's functions in place, so that they stay the builtins they were.
#pragma once

#include <nanobind/nanobind.h>

#include "call.hpp"

namespace simsnap::bullet {

namespace nb = nanobind;

// What a function means for the journal. effects.py gives each function one of these.
enum class Effect {
  None,        // changes nothing that lasts
  Change,
  Motor,       // a change that can reach the PD plugin, which outlasts a reset
  Lasting,     // a change that outlasts a reset and cannot be read back
  Load,        // a change that may read files
  Bodies,      // a load that makes bodies
  SoftBody,    // a load of one
  SoftQuery,   // a change only where there are soft bodies
  Kinematics,  // a change only with computeForwardKinematics
  Setting,     // changes a process-wide setting, and nothing else
  Parameter,   // a change that may include a process-wide setting
  Rendering,
  Reset,
  Connect,
  Obsolete,    // a change that is not recorded
  Escape,      // puts state outside the heap
  StartLog,
  Unwrapped,
};

// `effects` has one for each name. `outlined` has the functions that go in the outline, each with
// the keywords of which a call needs one for that, if any. `make_id(id, connection)` makes what
// `connect` returns, and `on_reset(connection)` follows each resetSimulation.
void wrap_functions(nb::module_ module, nb::dict effects, nb::dict outlined, nb::object make_id,
                    nb::object on_reset);

bool is_outlined(size_t function, const Arguments& arguments);

// How often a GUI or remote connection was opened or reset.
extern uint64_t remote_resets;

const char* function_name(size_t function);
size_t function_count();
std::vector<Signature> signatures_of(size_t function);

// Calls a function on `connection`, unrecorded. It can open only the files on `shelf`. A call
// that repeats a `record` enters the outline as it did in the run.
nb::object call_unrecorded(Connection& connection, size_t function, nb::tuple args, nb::dict kwargs,
                           Shelf& shelf, std::string_view record = {});

// What getPhysicsEngineParameters gives.
nb::object read_parameters(Connection& connection);

}  // namespace simsnap::bullet

// Wraps the `pybullet` module's functions in place, so that they stay the builtins they were.
#pragma once

#include <nanobind/nanobind.h>

#include "call.hpp"

namespace simsnap::bullet {

namespace nb = nanobind;

// What a function means for the journal. call_effects.py gives each function one of these.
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
// Their names there.
constexpr std::string_view effect_names[] = {
    "none", "change", "motor", "lasting", "load", "bodies", "soft body", "soft query", "kinematics",
    "setting", "parameter", "rendering", "reset", "connect", "obsolete", "escape", "start log",
    "unwrapped"};

// `effects` has one for each name. `builders` has the functions that go in the building calls, each with
// the keywords of which a call needs one for that, if any. `make_id(id, connection)` makes what
// `connect` returns, and `on_reset(connection)` follows each resetSimulation.
void wrap_functions(nb::module_ module, nb::dict effects, nb::dict builders, nb::object make_id,
                    nb::object on_reset);

bool builds_world(size_t function, const Arguments& arguments);

// How often a GUI or remote connection was opened or reset.
inline uint64_t remote_resets = 0;

// In the order of PyBullet's method table, which numbers them.
std::vector<const char*> function_names();
std::vector<Signature> signatures_of(size_t function);

// Calls a function on `connection`, unrecorded. It can open only the files on `shelf`. A call
// that repeats a `record` enters the building calls as it did in the run.
nb::object call_unrecorded(Connection& connection, size_t function, nb::tuple args, nb::dict kwargs,
                           Shelf& shelf, std::string_view record = {});

// The same for a call that reads no file.
nb::object call_by_name(Connection& connection, std::string_view name, nb::dict kwargs = {});

// Adds a finished call to its journal. `result` is null if it raised; the exception is left as it is.
void record_call(Call& call, int function, Effect effect, PyObject* result);

// Adds a call that has just ended to the building calls.
void add_to_building(Call& call, Effect effect, std::string_view record, PyObject* result);

}  // namespace simsnap::bullet

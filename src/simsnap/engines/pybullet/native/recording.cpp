// Decides what a finished call adds to its connection's journal.
#include <bit>

#include "functions.hpp"
#include "record.hpp"

namespace simsnap::bullet {
namespace {

constexpr int control_mode_position = 2, pd_control = 3, forward_kinematics_position = 3;
constexpr char obsolete_call[] =
    "it was changed by setJointMotorControl or renderImage, both obsolete";
constexpr const char* unknown_argument =
    "a call had an argument that is neither a number, a text nor a sequence";

long integer_at(const Arguments& arguments, int position) {
  return arguments.at(position) ? PyLong_AsLong(arguments.at(position)) : 0;
}

// False if an argument cannot be recorded.
bool write(Record& record, const Arguments& arguments, PyObject* result) {
  if (!result) {
    record.add_false();
  } else if (PyLong_CheckExact(result)) {
    record.add_integer(PyLong_AsLong(result));
  } else {
    record.add_none();
  }
  for (uint32_t left = arguments.given(); left; left &= left - 1) {
    int position = std::countr_zero(left);
    record.add_integer(position);
    if (!record.add_object(arguments.at(position))) return false;
  }
  return true;
}

std::string record_of(const Counters& counters) {
  return own_record(counters_record, counters.names, int(counters.contact_order));
}

// A call that drew on the counters must find them as it did, whatever other connections drew.
void record_counters(Call& call) {
  Journal& journal = call.connection->journal;
  Counters after = read_counters();
  if (after == call.counters_before) return;
  if (journal.counters != call.counters_before) journal.calls.append(record_of(call.counters_before));
  journal.counters = after;
}

// resetSimulation leaves little behind. This is a note of that.
std::string record_carried(Connection& connection) {
  nb::object parameters = call_by_name(connection, "getPhysicsEngineParameters");
  auto parameter = [&](const char* name) { return PyDict_GetItemString(parameters.ptr(), name); };
  Counters counters;  // A call that draws on them has a record of its own.
  return own_record(carried_record, parameter("fixedTimeStep"), parameter("numSubSteps"),
                    parameter("useRealTimeSimulation"), count_textures(connection), counters.names,
                    int(counters.contact_order), connection.journal.caches_files);
}

void restart_journal(Connection& connection) {
  Journal& journal = connection.journal;
  std::string carried = record_carried(connection);
  journal.restart(journal.caches_files || Connection::settings_of(&connection).file_caching);
  journal.calls.append(carried);
  journal.building.append(carried);
  connection.record_settings();
}

// Fields cover what keeps the journal from starting again, except for the obsolete calls.
void restart_building(Connection& connection) {
  Journal& journal = connection.journal;
  if (journal.building.gap() == obsolete_call) return;
  journal.building.restart();
  journal.has_soft_bodies = journal.starts_midway = false;
  journal.building.append(record_carried(connection));
  journal.building.append(record_of(journal.settings));
}

}  // namespace

void add_to_building(Call& call, Effect effect, std::string_view record, PyObject* result) {
  Connection& connection = *call.connection;
  if (effect == Effect::Reset && connection.journal.spans_resets) restart_building(connection);
  if (effect == Effect::Bodies) {
    if (connection.counters() != call.counters_before) {
      connection.journal.building.append(record_of(call.counters_before));
    }
    // What the call used up, which a restore needs to leave out the bodies that were removed.
    // Older journals have the counter of names in place of the 0.
    connection.journal.building.append(
        own_record(bodies_record, result ? result : Py_None, count_textures(connection), 0));
  }
  connection.journal.building.append(record);
}

void record_call(Call& call, int function, Effect effect, PyObject* result) {
  Connection& connection = *call.connection;
  Journal& journal = connection.journal;
  if (connection.escaped_by || effect == Effect::Setting) return;
  if (effect == Effect::SoftQuery && !journal.has_soft_bodies) return;
  if (effect == Effect::Obsolete) {
    connection.called_without_id[function] = journal.spans_resets = true;
    journal.building.give_up(obsolete_call);
    return journal.calls.give_up(obsolete_call);
  }
  bool raised = !result || PyErr_Occurred();
  std::optional<nb::error_scope> keeps_exception;
  if (raised) keeps_exception.emplace();
  Arguments& arguments = call.arguments;
  if (effect == Effect::Kinematics && !integer_at(arguments, forward_kinematics_position)) return;
  if (!arguments.remove_client()) connection.called_without_id[function] = true;
  uint64_t mode = effect == Effect::Motor ? integer_at(arguments, control_mode_position) & 15 : 0;
  uint64_t &seen = connection.arguments_seen[function], kind = arguments.given() | 1ull << (32 + mode);
  connection.kinds_of_calls += (kind & ~seen) != 0;
  seen |= kind;
  journal.has_soft_bodies |= effect == Effect::SoftBody;
  journal.spans_resets |=
      effect == Effect::Lasting ||
      (effect == Effect::Motor && integer_at(arguments, control_mode_position) == pd_control);
  if (int at = effect == Effect::Parameter ? arguments.find("enableFileCaching") : -1; at >= 0) {
    if (long enable = integer_at(arguments, at); enable >= 0) journal.caches_files = enable;
  }
  if (effect == Effect::Reset && !journal.spans_resets) restart_journal(connection);
  bool builds = builds_world(function, arguments);
  if (journal.calls.gap() && !builds && effect != Effect::Rendering) return;
  if (effect == Effect::Load || effect == Effect::Bodies || effect == Effect::SoftBody) {
    connection.record_settings(true);
    share_cached_meshes(call.files);
  }
  record_counters(call);

  Record record(function, call.signatures_tried, std::popcount(arguments.given()));
  if (!write(record, arguments, raised ? nullptr : result)) {
    PyErr_Clear();
    journal.calls.give_up(unknown_argument);
    if (builds || effect == Effect::Rendering) journal.building.give_up(unknown_argument);
  } else if (effect == Effect::Rendering) {
    journal.note_rendering(arguments.given(), std::string(record.bytes()));
  } else {
    journal.calls.append(record.bytes());
    if (builds) add_to_building(call, effect, record.bytes(), raised ? nullptr : result);
  }
}

}  // namespace simsnap::bullet

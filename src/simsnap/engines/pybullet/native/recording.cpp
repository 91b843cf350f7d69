#include "recording.hpp"

#include <bit>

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
  Record record(counters_record, 0, 2);
  record.add_none();
  int position = 0;
  for (int count : {counters.names, int(counters.contact_order)}) {
    record.add_integer(position++);
    record.add_integer(count);
  }
  return std::string(record.bytes());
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
  nb::object parameters = read_parameters(connection);
  Record carried(carried_record, 0, 7);
  carried.add_none();
  int position = 0;
  for (const char* name : {"fixedTimeStep", "numSubSteps", "useRealTimeSimulation"}) {
    carried.add_integer(position++);
    carried.add_object(nb::object(parameters[name]).ptr());
  }
  Counters counters;  // A call that draws on them has a record of its own.
  for (int count : {count_textures(connection), counters.names, int(counters.contact_order),
                    int(connection.journal.caches_files)}) {
    carried.add_integer(position++);
    carried.add_integer(count);
  }
  return std::string(carried.bytes());
}

void restart_journal(Connection& connection) {
  Journal& journal = connection.journal;
  std::string carried = record_carried(connection);
  journal.restart(journal.caches_files || Connection::settings_of(&connection).file_caching);
  journal.calls.append(carried);
  journal.outline.append(carried);
  connection.record_settings();
}

// Fields cover what keeps the journal from starting again, except for the obsolete calls.
void restart_outline(Connection& connection) {
  Journal& journal = connection.journal;
  if (journal.outline.gap() == obsolete_call) return;
  journal.outline.restart();
  journal.has_soft_bodies = journal.starts_midway = false;
  journal.outline.append(record_carried(connection));
  journal.outline.append(record_of(journal.settings));
}

}  // namespace

void outline_call(Call& call, Effect effect, std::string_view record, PyObject* result) {
  Connection& connection = *call.connection;
  if (effect == Effect::Reset && connection.journal.spans_resets) restart_outline(connection);
  if (effect == Effect::Bodies) {
    if (connection.counters() != call.counters_before) {
      connection.journal.outline.append(record_of(call.counters_before));
    }
    // What the call used up, which a restore needs to leave out the bodies that were removed.
    Record made(bodies_record, 0, 3);
    made.add_none();
    made.add_integer(0);
    made.add_object(result ? result : Py_None);
    made.add_integer(1);
    made.add_integer(count_textures(connection));
    made.add_integer(2);
    made.add_integer(0);  // Older journals have the counter of names here.
    connection.journal.outline.append(made.bytes());
  }
  connection.journal.outline.append(record);
}

void record_call(Call& call, int function, Effect effect, PyObject* result) {
  Connection& connection = *call.connection;
  Journal& journal = connection.journal;
  if (connection.escaped_by || effect == Effect::Setting) return;
  if (effect == Effect::SoftQuery && !journal.has_soft_bodies) return;
  if (effect == Effect::Obsolete) {
    connection.called_without_id[function] = journal.spans_resets = true;
    journal.outline.give_up(obsolete_call);
    return journal.calls.give_up(obsolete_call);
  }
  bool raised = !result || PyErr_Occurred();
  std::optional<nb::error_scope> keeps_exception;
  if (raised) keeps_exception.emplace();
  Arguments& arguments = call.arguments;
  if (effect == Effect::Kinematics && !integer_at(arguments, forward_kinematics_position)) return;
  if (!arguments.remove_client()) connection.called_without_id[function] = true;
  journal.has_soft_bodies |= effect == Effect::SoftBody;
  journal.spans_resets |=
      effect == Effect::Lasting ||
      (effect == Effect::Motor && integer_at(arguments, control_mode_position) == pd_control);
  if (int at = effect == Effect::Parameter ? arguments.find("enableFileCaching") : -1; at >= 0) {
    if (long enable = integer_at(arguments, at); enable >= 0) journal.caches_files = enable;
  }
  if (effect == Effect::Reset && !journal.spans_resets) restart_journal(connection);
  bool outlined = is_outlined(function, arguments);
  if (journal.calls.gap() && !outlined && effect != Effect::Rendering) return;
  if (effect == Effect::Load || effect == Effect::Bodies || effect == Effect::SoftBody) {
    connection.record_settings(true);
    share_cached_meshes(call.files);
  }
  record_counters(call);

  Record record(function, call.signatures_tried, std::popcount(arguments.given()));
  if (!write(record, arguments, raised ? nullptr : result)) {
    PyErr_Clear();
    journal.calls.give_up(unknown_argument);
    if (outlined || effect == Effect::Rendering) journal.outline.give_up(unknown_argument);
  } else if (effect == Effect::Rendering) {
    journal.note_rendering(arguments.given(), std::string(record.bytes()));
  } else {
    journal.calls.append(record.bytes());
    if (outlined) outline_call(call, effect, record.bytes(), raised ? nullptr : result);
  }
}

}  // namespace simsnap::bullet

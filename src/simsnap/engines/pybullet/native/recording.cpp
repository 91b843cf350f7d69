#include "recording.hpp"

#include <cstring>

#include "record.hpp"

namespace simsnap::bullet {
namespace {

constexpr int control_mode_position = 2, pd_control = 3, forward_kinematics_position = 3;

// A call's arguments by position in its signature, without the client's id.
class Arguments {
 public:
  Arguments(char** keywords, PyObject* args, PyObject* kwargs) : keywords_(keywords) {
    int position = 0;
    for (; position < PyTuple_GET_SIZE(args); ++position) {
      add(position, PyTuple_GET_ITEM(args, position));
    }
    PyObject *key, *value;
    for (Py_ssize_t at = 0; kwargs && PyDict_Next(kwargs, &at, &key, &value);) {
      const char* name = PyUnicode_AsUTF8(key);
      int found = position;
      while (keywords[found] && !same(keywords[found], name)) ++found;
      if (keywords[found]) add(found, value);
    }
  }

  long integer_at(int position) const {
    return given >> position & 1 ? PyLong_AsLong(values_[position]) : 0;
  }

  // Null if an argument cannot be recorded.
  std::optional<Record> record(int function, int signature, PyObject* result) const {
    Record record(function, signature, std::popcount(given));
    if (!result) {
      record.add_false();
    } else if (PyLong_CheckExact(result)) {
      record.add_integer(PyLong_AsLong(result));
    } else {
      record.add_none();
    }
    for (uint32_t left = given; left; left &= left - 1) {
      int position = std::countr_zero(left);
      record.add_integer(position);
      if (!record.add_object(values_[position])) return std::nullopt;
    }
    return record;
  }

  uint32_t given = 0;
  bool names_client = false;

 private:
  static bool same(const char* a, const char* b) { return *a == *b && !std::strcmp(a, b); }

  void add(int position, PyObject* value) {
    if (same(keywords_[position], "physicsClientId")) {
      names_client = true;
    } else {
      values_[position] = value;
      given |= 1u << position;
    }
  }

  char** keywords_;
  PyObject* values_[32];
};

// resetSimulation leaves little behind, so the journal starts again from a note of that.
void restart_journal(Connection& connection) {
  nb::object parameters = read_parameters(connection);
  Record carried(carried_record, 0, 6);
  carried.add_none();
  int position = 0;
  for (const char* name : {"fixedTimeStep", "numSubSteps", "useRealTimeSimulation"}) {
    carried.add_integer(position++);
    carried.add_object(nb::object(parameters[name]).ptr());
  }
  Counters counters = connection.globals().counters;
  for (int count : {count_textures(connection), counters.names, int(counters.contact_order)}) {
    carried.add_integer(position++);
    carried.add_integer(count);
  }
  connection.journal.restart(Connection::settings_of(&connection).file_caching);
  connection.record_settings();
  connection.journal.append(carried.bytes());
}

}  // namespace

void record_call(Call& call, int function, Effect effect, PyObject* args, PyObject* kwargs,
                 PyObject* result) {
  Connection& connection = *call.connection;
  Journal& journal = connection.journal;
  if (connection.escaped_by || effect == Effect::Setting) return;
  if (effect == Effect::SoftQuery && !journal.has_soft_bodies) return;
  if (effect == Effect::Obsolete) {
    connection.used_by_default = journal.spans_resets = true;
    return journal.give_up("it was changed by setJointMotorControl or renderImage, both obsolete");
  }
  bool raised = !result || PyErr_Occurred();
  nb::error_scope keeps_exception;
  Routed to_system({&connection.heap});
  Arguments arguments(call.signature.keywords, args, kwargs);
  if (effect == Effect::Kinematics && !arguments.integer_at(forward_kinematics_position)) return;
  connection.used_by_default |= !arguments.names_client;
  journal.has_soft_bodies |= effect == Effect::SoftBody;
  journal.spans_resets |=
      effect == Effect::Lasting ||
      (effect == Effect::Motor && arguments.integer_at(control_mode_position) == pd_control);
  if (effect == Effect::Reset && !journal.spans_resets) restart_journal(connection);
  if (journal.gap() && effect != Effect::Rendering) return;
  if (effect == Effect::Load || effect == Effect::SoftBody) connection.record_settings(true);

  auto record = arguments.record(function, call.signatures_tried, raised ? nullptr : result);
  PyErr_Clear();
  if (!record) {
    journal.give_up("a call had an argument that is neither a number, a text nor a sequence");
  } else if (effect == Effect::Rendering) {
    journal.note_rendering(arguments.given, record->bytes());
  } else {
    journal.append(record->bytes());
  }
}

}  // namespace simsnap::bullet

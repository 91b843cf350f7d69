#include "functions.hpp"

#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "errors.hpp"

namespace simsnap::bullet {
namespace {

using namespace std::string_view_literals;

struct Function {
  const char* name;
  PyCFunction original;
  bool takes_keywords;
  Effect effect;
  std::optional<std::vector<std::string>> builds_with = {};

  PyObject* operator()(PyObject* args, PyObject* kwargs) const {
    if (!takes_keywords) return original(nullptr, args);
    return reinterpret_cast<PyCFunctionWithKeywords>(reinterpret_cast<void*>(original))(
        nullptr, args, kwargs);
  }
};

auto& functions = *new std::vector<Function>;
PyObject *make_client_id, *tell_of_reset;

PyObject* connected(Call& call, PyObject* id) {
  if (!id || PyLong_AsLong(id) < 0) return id;
  if (call.connection) call.connection->id = int(PyLong_AsLong(id));
  if (!call.connection) ++remote_resets;
  Routed to_system({});
  auto connection = call.connection ? call.connection->shared_from_this() : nullptr;
  return nb::handle(make_client_id)(nb::steal(id), connection).release().ptr();
}

void note_reset(Call& call) {
  Routed to_system({});
  if (call.connection) {
    nb::borrow(tell_of_reset)(call.connection->shared_from_this());
  } else {
    ++remote_resets;
  }
}

PyObject* run(size_t index, PyObject* args, PyObject* kwargs) noexcept try {
  const Function& function = functions[index];
  Effect effect = function.effect;
  Call call;
  if (effect == Effect::None) {
    PyObject* result = function(args, kwargs);
    if (call.connection && call.connection->id == 0 && call.arguments.find("physicsClientId") < 0) {
      call.connection->read_without_id[index] = true;
    }
    return result;
  }
  if (effect == Effect::Connect) {
    Connection::activate(nullptr);
    return connected(call, function(args, kwargs));
  }
  Settings before;
  if (effect == Effect::Setting || effect == Effect::Parameter) call.settings_before = &before;
  if (effect == Effect::Escape) call.escapes = function.name;
  call.starts_log = effect == Effect::StartLog;
  call.journaled = true;
  PyObject* result = function(args, kwargs);
  if (!call.submitted) return result;
  if (call.starts_log) {
    keep_timings_outside();
    return result;
  }
  if (call.connection && !call.connection->first_files && function.name == "stepSimulation"sv) {
    call.connection->first_files = call.connection->journal.files();
  }
  if (call.connection) record_call(call, int(index), effect, result);
  if (call.settings_before) Connection::spread_settings(call.connection, before);
  if (effect == Effect::Reset && result) note_reset(call);
  return result;
} catch (...) {
  return raise_in_python();
}

template <size_t index>
PyObject* wrapper(PyObject*, PyObject* args, PyObject* kwargs) {
  return run(index, args, functions[index].takes_keywords ? kwargs : nullptr);
}

template <size_t... index>
constexpr auto make_wrappers(std::index_sequence<index...>) {
  return std::array{wrapper<index>...};
}

}  // namespace

void wrap_functions(nb::module_ module, nb::dict effects, nb::dict builders, nb::object make_id,
                    nb::object on_reset) {
  static constexpr auto wrappers = make_wrappers(std::make_index_sequence<most_functions>());
  PyMethodDef* table = PyModule_GetDef(module.ptr())->m_methods;
  std::vector<Function> found;
  for (PyMethodDef* each = table; each->ml_name; ++each) {
    if (!effects.contains(each->ml_name) || found.size() == most_functions ||
        (each->ml_flags & ~METH_KEYWORDS) != METH_VARARGS) {
      throw std::runtime_error(std::string("it has the unknown function ") + each->ml_name);
    }
    auto* effect = std::ranges::find(effect_names, nb::cast<std::string>(effects[each->ml_name]));
    found.push_back({each->ml_name, each->ml_meth, bool(each->ml_flags & METH_KEYWORDS),
                     Effect(effect - effect_names)});
    if (builders.contains(each->ml_name)) {
      found.back().builds_with = nb::cast<std::vector<std::string>>(builders[each->ml_name]);
    }
  }
  functions = std::move(found);
  make_client_id = make_id.release().ptr();
  tell_of_reset = on_reset.release().ptr();
  for (size_t i = 0; i < functions.size(); ++i) {
    if (functions[i].effect == Effect::Unwrapped) continue;
    table[i].ml_meth = reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(wrappers[i]));
  }
}

bool builds_world(size_t function, const Arguments& arguments) {
  const auto& keywords = functions[function].builds_with;
  auto given = [&](const std::string& keyword) { return arguments.find(keyword.c_str()) >= 0; };
  return keywords && (keywords->empty() || std::ranges::any_of(*keywords, given));
}

std::vector<const char*> function_names() {
  std::vector<const char*> names;
  for (const Function& each : functions) names.push_back(each.name);
  return names;
}

std::vector<Signature> signatures_of(size_t function) {
  std::vector<Signature> found;
  if (!functions.at(function).takes_keywords) return found;
  Call call;
  call.probe = &found;
  Py_XDECREF(functions[function](nb::tuple().ptr(), nullptr));
  PyErr_Clear();
  return found;
}

nb::object call_unrecorded(Connection& connection, size_t function, nb::tuple args, nb::dict kwargs,
                           Shelf& shelf, std::string_view record) {
  const Function& called = functions.at(function);
  PyObject* result;
  {
    Call call;
    call.bind(connection);
    call.files.shelf = &shelf;
    struct Borrowed {
      void* before;
      ~Borrowed() { client_with_id(0) = before; }
    } slot{std::exchange(client_with_id(0), connection.client)};
    call.counters_before = connection.counters();
    result = called(args.ptr(), kwargs.ptr());
    if (!record.empty() && builds_world(function, call.arguments)) {
      nb::error_scope keeps_exception;
      add_to_building(call, called.effect, record, result);
    }
  }
  nb::object owned = nb::steal(result);
  if (PyErr_Occurred()) throw nb::python_error();
  if (!result) throw std::runtime_error(std::string(called.name) + " failed");
  return owned;
}

nb::object call_by_name(Connection& connection, std::string_view name, nb::dict kwargs) {
  size_t function = std::ranges::find(functions, name, &Function::name) - functions.begin();
  Shelf empty;
  return call_unrecorded(connection, function, nb::tuple(), kwargs, empty);
}

}  // namespace simsnap::bullet

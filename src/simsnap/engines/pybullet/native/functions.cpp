#include "functions.hpp"

#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstring>

#include "recording.hpp"

namespace simsnap::bullet {
namespace {

struct Function {
  const char* name;
  PyCFunction original;
  bool takes_keywords;
  Effect effect;
  std::optional<std::vector<std::string>> outlined_with = {};

  PyObject* operator()(PyObject* args, PyObject* kwargs) const {
    if (!takes_keywords) return original(nullptr, args);
    return reinterpret_cast<PyCFunctionWithKeywords>(reinterpret_cast<void*>(original))(
        nullptr, args, kwargs);
  }
};

constexpr size_t most_functions = 160;
auto& functions = *new std::vector<Function>;
PyObject* make_client_id;

PyObject* connected(Call& call, PyObject* id) {
  if (!id || PyLong_AsLong(id) < 0) return id;
  if (call.connection) call.connection->id = int(PyLong_AsLong(id));
  Routed to_system({});
  auto connection = call.connection ? call.connection->shared_from_this() : nullptr;
  return nb::handle(make_client_id)(nb::steal(id), connection).release().ptr();
}

void follow_profiling(Effect effect, const Arguments& arguments, PyObject* result) {
  constexpr long profile_timings = 6;
  long first = PyLong_AsLong(arguments.at(0));  // The type of log to start, or the id to stop.
  if (effect == Effect::StopLog && first == profile_log) profile_log = -1;
  if (effect == Effect::StartLog && first == profile_timings && PyLong_Check(result)) {
    profile_log = std::max(profile_log, PyLong_AsLong(result));
  }
}

PyObject* run(size_t index, PyObject* args, PyObject* kwargs) noexcept try {
  const Function& function = functions[index];
  Effect effect = function.effect;
  Call call;
  if (effect == Effect::None) return function(args, kwargs);
  if (effect == Effect::Connect) {
    Connection::activate(nullptr);
    return connected(call, function(args, kwargs));
  }
  Settings before;
  if (effect == Effect::Setting || effect == Effect::Parameter) call.settings_before = &before;
  if (effect == Effect::Escape || effect == Effect::StartLog) call.escapes = function.name;
  call.journaled = true;
  PyObject* result = function(args, kwargs);
  if (!call.submitted) return result;
  if (effect == Effect::StartLog || effect == Effect::StopLog) {
    if (result) follow_profiling(effect, call.arguments, result);
    return result;
  }
  if (call.connection) record_call(call, int(index), effect, result);
  if (call.settings_before) Connection::spread_settings(call.connection, before);
  return result;
} catch (nb::python_error& error) {
  error.restore();
  return nullptr;
} catch (const std::bad_alloc&) {
  return PyErr_NoMemory();
} catch (const std::exception& error) {
  PyErr_SetString(PyExc_RuntimeError, error.what());
  return nullptr;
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

void wrap_functions(nb::module_ module, nb::dict effects, nb::dict outlined, nb::object make_id) {
  static constexpr auto wrappers = make_wrappers(std::make_index_sequence<most_functions>());
  PyMethodDef* table = PyModule_GetDef(module.ptr())->m_methods;
  std::vector<Function> found;
  for (PyMethodDef* each = table; each->ml_name; ++each) {
    if (!effects.contains(each->ml_name) || found.size() == most_functions ||
        (each->ml_flags & ~METH_KEYWORDS) != METH_VARARGS) {
      throw std::runtime_error(std::string("it has the unknown function ") + each->ml_name);
    }
    found.push_back({each->ml_name, each->ml_meth, bool(each->ml_flags & METH_KEYWORDS),
                     nb::cast<Effect>(effects[each->ml_name])});
    if (outlined.contains(each->ml_name)) {
      found.back().outlined_with = nb::cast<std::vector<std::string>>(outlined[each->ml_name]);
    }
  }
  functions = std::move(found);
  make_client_id = make_id.release().ptr();
  for (size_t i = 0; i < functions.size(); ++i) {
    if (functions[i].effect == Effect::Unwrapped) continue;
    table[i].ml_meth = reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(wrappers[i]));
  }
}

bool is_outlined(size_t function, const Arguments& arguments) {
  const auto& keywords = functions[function].outlined_with;
  auto given = [&](const std::string& keyword) { return arguments.find(keyword.c_str()) >= 0; };
  return keywords && (keywords->empty() || std::ranges::any_of(*keywords, given));
}

size_t function_count() { return functions.size(); }

const char* function_name(size_t function) { return functions.at(function).name; }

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
      ~Borrowed() { default_client() = before; }
    } slot{std::exchange(default_client(), connection.handle)};
    result = called(args.ptr(), kwargs.ptr());
    if (!record.empty() && is_outlined(function, call.arguments)) {
      nb::error_scope keeps_exception;
      outline_call(connection, called.effect, record, result);
    }
  }
  nb::object owned = nb::steal(result);
  if (PyErr_Occurred()) throw nb::python_error();
  if (!result) throw std::runtime_error(std::string(called.name) + " failed");
  return owned;
}

nb::object read_parameters(Connection& connection) {
  auto found = std::ranges::find_if(functions, [](const Function& each) {
    return !std::strcmp(each.name, "getPhysicsEngineParameters");
  });
  Shelf empty;
  return call_unrecorded(connection, found - functions.begin(), nb::tuple(), nb::dict(), empty);
}

}  // namespace simsnap::bullet

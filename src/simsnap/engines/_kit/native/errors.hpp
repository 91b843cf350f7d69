// The errors that an engine's native code throws, and how they reach Python.
#pragma once

#include <nanobind/nanobind.h>

#include <stdexcept>
#include <string>

namespace simsnap {

// Becomes the Python exception `type` of `module`. Throwing one needs no GIL.
struct Error : std::runtime_error {
  const char *module, *type;

  Error(const char* its_module, const char* its_type, const std::string& cause)
      : runtime_error(cause), module(its_module), type(its_type) {}

  void set() const { PyErr_SetString(nanobind::module_::import_(module).attr(type).ptr(), what()); }
};

// The simulation cannot be saved or restored as it stands.
struct Unsupported : Error {
  explicit Unsupported(const std::string& cause)
      : Error("simsnap.model.errors", "UnsupportedError", cause) {}
};

// The engine's build is not the one expected. `cause` is a clause: "it lacks b2Alloc".
struct Unconfirmed : Error {
  explicit Unconfirmed(const std::string& cause)
      : Error("simsnap.engines._kit.gate", "Unconfirmed", cause) {}
};

// Tables from a file contradict themselves or the objects that they describe.
struct Damaged : Error {
  explicit Damaged(const std::string& cause)
      : Error("simsnap.model.errors", "FormatError",
              cause + "; the snapshot is damaged, so use another") {}
};

// Each module calls this once.
inline void translate_errors() {
  nanobind::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      error.set();
    }
  });
}

// For the `catch (...)` of a function that CPython calls without nanobind. Gives null.
inline PyObject* raise_in_python() {
  try {
    throw;
  } catch (nanobind::python_error& error) {
    error.restore();
  } catch (const Error& error) {
    error.set();
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
  return nullptr;
}

// Points `slot` at a function or variable that a `Library` exports.
template <class Library, class Target>
void bind_symbol(const Library& library, const std::string& name, Target*& slot) {
  slot = reinterpret_cast<Target*>(library.find(name.c_str()));
  if (!slot) throw Unconfirmed("it does not export " + name);
}

}  // namespace simsnap

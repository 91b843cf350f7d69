// The native side of PyODE's objects.
#pragma once

#include <nanobind/nanobind.h>

namespace simsnap::ode {

// Every PyODE class keeps its ODE handle right after the object's header.
inline void*& handle_of(PyObject* wrapper) { return *reinterpret_cast<void**>(wrapper + 1); }

void bind_wrappers(nanobind::module_& module);
void bind_lifetime(nanobind::module_& module);
void bind_kinds_used(nanobind::module_& module);

}  // namespace simsnap::ode

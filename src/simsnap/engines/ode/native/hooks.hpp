// Hooks inside an ODE library. A process may have several, as when each binding brings its own.
#pragma once

#include <cstddef>
#include <utility>

#include "got_patch.hpp"

namespace simsnap::ode {

// A hook is a plain function, so each library gets its own copy: `Hooks<n>`, a class template.
// Calls `Hooks<n>::install(arguments...)` for the next free `n`, if there is one.
template <template <size_t> class Hooks, class... Arguments>
void install_hooks(Arguments&... arguments) {
  static size_t used = 0;
  [&]<size_t... n>(std::index_sequence<n...>) {
    ((n == used ? Hooks<n>::install(arguments...) : void()), ...);
  }(std::make_index_sequence<4>());
  ++used;
}

template <auto hook, int copy, class Signature = decltype(hook)>
struct Wrapped;

// Has PyODE's module call `hook(original, arguments...)` in place of a function of ODE's.
// `copy` tells apart the functions that share a hook.
template <auto hook, int copy, class Result, class Original, class... Arguments>
struct Wrapped<hook, copy, Result (*)(Original*, Arguments...)> {
  static inline Original* original;
  static Result call(Arguments... arguments) { return hook(original, arguments...); }
};

template <auto hook, int copy = 0>
void wrap(const Library& module, const char* name) {
  Wrapped<hook, copy>::original = module.redirect(name, Wrapped<hook, copy>::call);
}

// Redirects one of the library's own functions, if it has it. Another thread may call it at once.
template <class Function>
void redirect_own(const Library& library, const char* name, Function*& original, Function* hook) {
  if (void* found = library.find(name)) {
    original = reinterpret_cast<Function*>(found);
    library.redirect(name, hook);
  }
}

}  // namespace simsnap::ode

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

// Redirects one of the library's own functions, if it has it. Another thread may call it at once.
template <class Function>
void redirect_own(const Library& library, const char* name, Function*& original, Function* hook) {
  if (void* found = library.find(name)) {
    original = reinterpret_cast<Function*>(found);
    library.redirect(name, hook);
  }
}

}  // namespace simsnap::ode

// What the adapters' `save` returns: a state, and the references by name.
#pragma once

#include "parts.hpp"
#include "tables.hpp"

namespace munk {

struct Structure {
  Roster roster;
  Tables tables;

  // Gives the space this structure, and the objects in `parts` their numbers.
  void install(nb::handle space, const Parts& parts) const;
};

// Throws if the space is being stepped, here or in another thread.
Space* idle_space_in(nb::handle space);

// The state of a part in a space is that space, which saves all its parts at once.
nb::tuple save_body(nb::handle body);
nb::tuple save_shape(nb::handle shape);
nb::tuple save_constraint(nb::handle constraint);

// (parts, structure, references). The references stand in the order of the roster.
nb::tuple save_space(nb::handle space, nb::tuple bodies, nb::tuple shapes, nb::tuple constraints,
                     nb::tuple handlers);

}  // namespace munk

// Lists the objects of a space, and names them. `fingerprint.cpp` must cover all that this reads.
#pragma once

#include "parts.hpp"

namespace munk {

// What an adapter's `save` returns. The state of a part in a space is that space, which saves all
// its parts at once. That of any other is a tuple of its `Parts` and its numbers.
nb::tuple save_body(nb::handle body);
nb::tuple save_shape(nb::handle shape);
nb::tuple save_constraint(nb::handle constraint);

// (parts, references). The references stand in the order in which the tables number them.
nb::tuple list_space(nb::handle space, nb::tuple bodies, nb::tuple shapes, nb::tuple constraints,
                     nb::tuple handlers);

}  // namespace munk

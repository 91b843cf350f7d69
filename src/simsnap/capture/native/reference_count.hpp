// Finds the captured objects that the program also refers to from outside the simulation.
#pragma once

#include "capture.hpp"

namespace simsnap {

// By id, how many references to an object come neither from the simulation nor from a snapshot;
// absent if none. It covers the entries, and the arrays that own the memory of array entries.
nb::dict outside_references(const Capture& capture);
// The same for some of its objects alone, as pairs of the object and the count.
nb::list outside_references_to(std::vector<PyObject*> objects, const Capture& capture);

}  // namespace simsnap

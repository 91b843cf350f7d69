// Compares and copies hundreds of small NumPy arrays by name. `saved` is untrusted: an entry counts
// only if it is a contiguous array of the same class, dtype and shape as its live counterpart.
#pragma once

#include <nanobind/nanobind.h>

namespace simsnap::mujoco {

// The names of the `live` arrays that `saved` does not have with the same bytes.
nanobind::list differing(const nanobind::dict& saved, const nanobind::dict& live);

// Copies into the `live` arrays, and gives the names of those that it could not fill.
nanobind::list fill(const nanobind::dict& saved, const nanobind::dict& live);

}  // namespace simsnap::mujoco

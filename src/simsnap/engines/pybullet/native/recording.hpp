// Decides what a finished call adds to its connection's journal.
#pragma once

#include "functions.hpp"

namespace simsnap::bullet {

// `result` is null if the call raised; the exception is left as it is.
void record_call(Call& call, int function, Effect effect, PyObject* result);

}  // namespace simsnap::bullet

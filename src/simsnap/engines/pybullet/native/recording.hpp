// Decides what a finished call adds to its connection's journal.
#pragma once

#include "functions.hpp"

namespace simsnap::bullet {

// `result` is null if the call raised; the exception is left as it is.
void record_call(Call& call, int function, Effect effect, PyObject* result);

// Adds a call that has just ended to the outline.
void outline_call(Call& call, Effect effect, std::string_view record, PyObject* result);

}  // namespace simsnap::bullet

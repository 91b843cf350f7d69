// Turns a struct into the values of its fields, and back, as `_kit/records.py` does but faster.
#pragma once

#include <nanobind/nanobind.h>

namespace simsnap::box2d {

void bind_record_codec(nanobind::module_& module);

}  // namespace simsnap::box2d

// Access to the C fields of objects that Python gives no way to rewind.
#pragma once

#include <nanobind/nanobind.h>

namespace simsnap {

void bind_fields(nanobind::module_& module);

}  // namespace simsnap

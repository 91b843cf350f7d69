// Numbers that tell cheaply whether a search of modules for their constants must be repeated.
#pragma once

#include "capture.hpp"

namespace simsnap {

// Changes when a capture has other classes, or one of them was edited.
size_t fingerprint_of_rules(const Capture& capture);

// The classes of its objects, apart from those that are compiled in.
nb::list python_classes(const Capture& capture);

// Changes when the dicts, or the tables in them, hold other objects. With `capitals_only`, only
// names in capitals count.
size_t fingerprint(nb::list namespaces, bool capitals_only);

}  // namespace simsnap

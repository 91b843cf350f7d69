// Hands a saved world to another world in this process, and finds the proxies' counterparts.
#pragma once

#include "world.hpp"

namespace simsnap::box2d {

// Gives `twin` the `state` of `source`, without callbacks and user data. False, with nothing
// changed, where a restore through the tree would raise.
bool transfer_world(World& twin, World& source, const State& state);

// A proxy of the class `cls` that points into the twin of its world, to where `proxy` pointed at
// the save: `partner` if that will do. `twins` is the capture's. May give NotImplemented.
nanobind::object transfer_proxy(const ProxyClass& cls, nanobind::handle partner,
                                nanobind::handle proxy, nanobind::handle twins);

// The same for the address of a part of that class. Null if there was none at the save.
void* transfer_address(const World& twin, const void* address, std::string_view classname);

}  // namespace simsnap::box2d

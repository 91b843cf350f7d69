// A space's collision handlers.
#include <algorithm>
#include <cstdlib>

#include "tables.hpp"

namespace munk {
namespace {

// The space's handler for the same types, which is added if there is none.
Handler* counterpart(Space& space, const Handler& handler) {
  if (handler.is_global()) return &space.global_handler;
  return library.add_handler(&space, handler.type_a, handler.type_b);
}

}  // namespace

Handlers find_handlers(const Space& space, const Vector<Handler>& saved) {
  Handlers handlers(saved.size());
  // Adds none: they were read from this space.
  for (const Handler& each : saved) {
    handlers.add(counterpart(const_cast<Space&>(space), each));
  }
  space.handlers->each([&](const auto& bin) { handlers.of(bin.item); });
  return handlers;
}

// A handler that stays keeps its address, to which Pymunk's object for it points.
Handlers write_handlers(Space& space, const Vector<Handler>& saved) {
  bool passes_on = layout.chipmunk && std::ranges::any_of(saved, &Handler::has_any_type);
  space.uses_wildcards = passes_on;
  space.global_handler = passes_on ? library.new_handler : *library.idle_handler;

  Handlers handlers(saved.size());
  for (const Handler& each : saved) handlers.add(&(*counterpart(space, each) = each));
  space.handlers->each([&](const auto& bin) {
    if (handlers.find(bin.item) != kNone) return;
    std::free(library.remove_from_set(space.handlers, bin.hash, bin.item));
  });
  return handlers;
}

}  // namespace munk

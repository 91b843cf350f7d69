// Takes bodies, shapes and constraints out of a space, behind Pymunk's back.
#include "parts.hpp"

namespace munk {

std::vector<std::pair<Handler*, Function>> mute_separations(Space& space) {
  std::vector<std::pair<Handler*, Function>> muted{{&space.global_handler, nullptr}};
  space.handlers->each([&](const auto& bin) { muted.emplace_back(bin.item, nullptr); });
  for (auto& [handler, separate] : muted) {
    separate = std::exchange(handler->separate, library.idle_handler->separate);
  }
  return muted;
}

void evict(Body& body) {
  while (body.shapes) evict(*body.shapes);
  if (!body.space) return;
  for (Constraint* next = body.constraints; next;) {
    Constraint* constraint = std::exchange(next, next->next(&body));
    if (constraint->space == body.space) evict(*constraint);
  }
  library.remove_body(body.space, &body);
}

void evict(Shape& shape) {
  Space* space = shape.space;
  if (!space) return;
  auto muted = mute_separations(*space);
  library.remove_shape(space, &shape);
  for (auto [handler, separate] : muted) handler->separate = separate;
}

// The engine's own removal would wake the two bodies, which may have been restored already.
void evict(Constraint& constraint) {
  if (!constraint.space) return;
  Array<Constraint>& active = *constraint.space->constraints;
  int index = int(std::find(active.items, active.items + active.count, &constraint) - active.items);
  if (index < active.count) {
    active.items[index] = active.items[--active.count];
    active.items[index]->active_index = index;
    constraint.active_index = -1;
  }
  for (Body* body : {constraint.a, constraint.b}) {
    Constraint** link = &body->constraints;
    while (*link != &constraint) link = &(*link)->next(body);
    *link = constraint.next(body);
  }
  constraint.space = nullptr;
}

}  // namespace munk

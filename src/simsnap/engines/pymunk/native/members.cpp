#include <ranges>

#include "storage.hpp"
#include "tables.hpp"

namespace munk {
namespace {

template <class T>
Vector<int32_t> numbers(const Array<T>& array, const Numbering<T>& numbering) {
  Vector<int32_t> result;
  result.reserve(array.count);
  for (T* item : array.all()) result.push_back(numbering.of(item));
  return result;
}

template <class T>
void fill(Array<T>& array, const Vector<int32_t>& numbers, const Numbering<T>& numbering) {
  array.count = 0;
  for (int32_t number : numbers) push(array, numbering[number]);
}

// A body that only anchors a constraint here may belong to another space, and sleep there.
bool sleeps_in(const Space& space, const Body& body) { return !body.space || body.space == &space; }

// Every body that the space's structures refer to.
Vector<Body*> touched_bodies(const Space& space, const Vector<Shape*>& shapes) {
  Numbering<Body> bodies(shapes.size());
  for (Body* body : space.moving_bodies->all()) bodies.add(body);
  for (Body* body : space.static_bodies->all()) bodies.add(body);
  for (Body* root : space.sleeping_groups->all()) {
    for (Body* body = root; body; body = body->sleep_next) bodies.add(body);
  }
  for (Shape* shape : shapes) bodies.add(shape->body);
  for (Constraint* constraint : space.constraints->all()) bodies.add(constraint->a);
  // Sleeping constraints are in their bodies' lists only.
  for (int32_t number = 0; number < bodies.size(); ++number) {
    Body* body = bodies[number];
    for (Constraint* each = body->constraints; each; each = each->next(body)) {
      if (each->space == &space) bodies.add(each->a == body ? each->b : each->a);
    }
  }
  return bodies.items();
}

void unlink(Shape& shape) {
  (shape.previous ? shape.previous->next : shape.body->shapes) = shape.next;
  if (shape.next) shape.next->previous = shape.previous;
  shape.next = shape.previous = nullptr;
  shape.space = nullptr;
  shape.id = 0;
}

}  // namespace

void read_members(const Space& space, const Roster& roster, Tables& tables) {
  tables.settings.tuning = space.tuning;
  tables.settings.time_step = space.time_step;
  tables.counters.iterations = space.iterations;
  tables.counters.persistence = space.persistence;
  tables.counters.stamp = space.stamp;
  tables.counters.next_shape_id = space.next_shape_id;

  tables.moving_bodies = numbers(*space.moving_bodies, roster.bodies);
  tables.static_bodies = numbers(*space.static_bodies, roster.bodies);
  tables.sleeping_groups = numbers(*space.sleeping_groups, roster.bodies);
  tables.active_constraints = numbers(*space.constraints, roster.constraints);

  tables.sleep.reserve(roster.bodies.size());
  tables.body_shapes.reserve(roster.shapes.size());
  tables.body_constraints.reserve(2 * roster.constraints.size());
  for (int32_t number = 0; number < roster.bodies.size(); ++number) {
    Body* body = roster.bodies[number];
    SleepRow sleep{kNone, kNone};
    if (body->sleep_root && sleeps_in(space, *body)) {
      sleep = {roster.bodies.of(body->sleep_root), roster.bodies.of(body->sleep_next)};
    }
    tables.sleep.push_back(sleep);
    for (Shape* shape = body->shapes; shape; shape = shape->next) {
      if (shape->space == &space) tables.body_shapes.push_back({number, roster.shapes.of(shape)});
    }
    for (Constraint* each = body->constraints; each; each = each->next(body)) {
      if (each->space != &space) continue;
      tables.body_constraints.push_back({number, roster.constraints.of(each)});
    }
  }
}

void release_members(Space& space) {
  Vector<Shape*> shapes = indexed_shapes(space);
  Vector<Body*> bodies = touched_bodies(space, shapes);
  release_contacts(space, bodies);
  for (Shape* shape : shapes) unlink(*shape);

  Vector<Constraint*> constraints;
  for (Body* body : bodies) {
    for (Constraint** link = &body->constraints; *link;) {
      if ((*link)->space == &space) {
        constraints.push_back(*link);
        *link = (*link)->next(body);
      } else {
        link = &(*link)->next(body);
      }
    }
    if (!sleeps_in(space, *body)) continue;
    body->space = nullptr;
    body->sleep_root = body->sleep_next = nullptr;
  }
  for (Constraint* constraint : constraints) {
    constraint->space = nullptr;
    constraint->active_index = kNone;
  }
}

void write_members(Space& space, const Roster& roster, const Tables& tables) {
  space.tuning = tables.settings.tuning;
  space.time_step = tables.settings.time_step;
  space.iterations = int(tables.counters.iterations);
  space.persistence = uint32_t(tables.counters.persistence);
  space.stamp = uint32_t(tables.counters.stamp);
  space.next_shape_id = tables.counters.next_shape_id;

  fill(*space.moving_bodies, tables.moving_bodies, roster.bodies);
  fill(*space.static_bodies, tables.static_bodies, roster.bodies);
  fill(*space.sleeping_groups, tables.sleeping_groups, roster.bodies);
  fill(*space.constraints, tables.active_constraints, roster.constraints);

  for (int32_t number = 0; number < roster.bodies.size(); ++number) {
    Body* body = roster.bodies[number];
    if (number < roster.member_bodies) body->space = &space;
    auto [root, next] = tables.sleep[number];
    if (root == kNone) continue;
    body->sleep_root = roster.bodies[root];
    body->sleep_next = next == kNone ? nullptr : roster.bodies[next];
  }
  for (ListRow row : std::views::reverse(tables.body_shapes)) {
    Body* body = roster.bodies[row.body];
    Shape* shape = roster.shapes[row.item];
    shape->space = &space;
    shape->next = std::exchange(body->shapes, shape);
    if (shape->next) shape->next->previous = shape;
  }
  for (ListRow row : std::views::reverse(tables.body_constraints)) {
    Body* body = roster.bodies[row.body];
    Constraint* constraint = roster.constraints[row.item];
    constraint->space = &space;
    constraint->active_index = kNone;
    constraint->next(body) = std::exchange(body->constraints, constraint);
  }
  for (int index = 0; index < space.constraints->count; ++index) {
    space.constraints->items[index]->active_index = index;
  }
}

}  // namespace munk

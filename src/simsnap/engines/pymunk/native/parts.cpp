#include "parts.hpp"

#include "attachments.hpp"
#include "bytes.hpp"

namespace munk {
namespace {

void require_same(const void* now, const void* saved) {
  if (now == saved) return;
  throw Unsupported(
      "__init__ was called again on a body, shape or constraint since the save, which freed "
      "the saved one; create a new object instead");
}

template <class T>
void number_all(Numbering<T>& numbering, nb::object objects, T* (*native_in)(nb::handle)) {
  numbering = Numbering<T>(nb::len(objects));
  for (nb::handle object : objects) numbering.add(native_in(object));
  if (size_t(numbering.size()) != nb::len(objects))
    throw Damaged("the space lists an object twice");
}

}  // namespace

Roster roster_of(nb::tuple numbered) {
  Roster roster;
  number_all(roster.bodies, nb::object(numbered[0]) + nb::object(numbered[1]), body_in);
  roster.member_bodies = int32_t(nb::len(nb::object(numbered[0])));
  number_all(roster.shapes, numbered[2], shape_in);
  number_all(roster.constraints, numbered[3], constraint_in);
  return roster;
}

bool is_busy(const Space* space) {
  return space && (space->locked || space->post_step_callbacks->count);
}

void refuse_busy_space() {
  throw Unsupported(
      "the space is in the middle of a step or a query; save and restore between them");
}

void Parts::reserve(size_t bodies, size_t shapes, size_t constraints) {
  roster = {Numbering<Body>(bodies), 0, Numbering<Shape>(shapes),
            Numbering<Constraint>(constraints)};
  bodies_.reserve(bodies);
  shapes_.reserve(shapes);
  constraints_.reserve(constraints);
  objects_.reserve(bodies + 4 * shapes + 5 * constraints);
}

template <class T>
Parts::Part<T> Parts::record(T* native, size_t first_object) {
  auto words = uint32_t(count_words(*native));
  return {native, native->space, Run(std::exchange(word_count_, word_count_ + words), words),
          Run(first_object, objects_.size() - first_object)};
}

void Parts::add(nb::handle object, Body* body) {
  size_t first = objects_.size();
  objects_.push_back(nb::borrow(object));
  Attachments::shapes_of(object).append_to(objects_);
  auto shapes = uint32_t(objects_.size() - first - 1);
  Attachments::constraints_of(object).append_to(objects_);
  bodies_.push_back(
      {record(body, first), body->shapes ? body->shapes->space : body->space, shapes});
}

void Parts::add(nb::handle object, Shape* shape) {
  size_t first = objects_.size();
  nb::object body = attributes::body.target_of(object);
  objects_.push_back(nb::borrow(object));
  objects_.push_back(attributes::body.of(object));
  objects_.push_back(body);
  // The engine's pointer outlives a body that was collected.
  bool attached = !body.is_none() && body_in(body) == shape->body;
  if (shape->space && !attached) {
    throw Unsupported(
        "a shape is in a space, but its body is being collected; remove the shape too");
  }
  shapes_.push_back({record(shape, first), attached ? shape->body : nullptr});
}

void Parts::add(nb::handle object, Constraint* constraint) {
  size_t first = objects_.size();
  objects_.push_back(nb::borrow(object));
  objects_.push_back(attributes::a.of(object));
  objects_.push_back(attributes::b.of(object));
  constraints_.push_back({record(constraint, first), constraint->a, constraint->b});
}

template <class T>
bool Parts::is_astray(const Part<T>& part, Words) const {
  return part.native->space && part.native->space != part.space;
}

bool Parts::is_astray(const BodyPart& part, Words values) const {
  const Body& body = *part.native;
  if (is_astray<Body>(part, values)) return true;
  for (Shape* shape = body.shapes; shape; shape = shape->next) {
    if (shape->space != part.space_of_shapes) return true;
  }
  // The type says which index holds the shapes, so it cannot change under a space that stays.
  if (part.space || !body.shapes) return false;
  Body saved;
  munk::write_values(saved, part.words.in(values));
  return saved.type() != body.type();
}

Vector<Word> Parts::read_values() const {
  Vector<Word> values(word_count_);
  each([&](const auto& part) { munk::read_values(*part.native, &values[part.words.begin]); });
  return values;
}

void Parts::ready() const {
  for (const BodyPart& part : bodies_) {
    require_same(body_in(objects_[part.objects.begin]), part.native);
    if (part.native->shapes && is_busy(part.native->shapes->space)) refuse_busy_space();
  }
  for (const ShapePart& part : shapes_) {
    require_same(shape_in(objects_[part.objects.begin]), part.native);
    if (part.body) require_same(body_in(held(part.objects)[1]), part.body);
  }
  for (const ConstraintPart& part : constraints_) {
    require_same(constraint_in(objects_[part.objects.begin]), part.native);
  }
  each([](const auto& part) {
    if (is_busy(part.native->space)) refuse_busy_space();
  });
}

void Parts::leave_other_spaces(Words values) const {
  each([&](const auto& part) {
    if (!is_astray(part, values)) return;
    evict(*part.native);
    nb::borrow(on_evicted)(objects_[part.objects.begin]);
  });
}

void Parts::write_values(Words values) const {
  each([&](const auto& part) { munk::write_values(*part.native, part.words.in(values)); });
  for (const ShapePart& part : shapes_) part.native->body = part.body;
  for (const ConstraintPart& part : constraints_) {
    part.native->a = part.a;
    part.native->b = part.b;
  }
}

void Parts::write_links() const {
  for (const ShapePart& part : shapes_) {
    nb::handle shape = objects_[part.objects.begin];
    nb::handle reference = held(part.objects)[0], body = held(part.objects)[1];
    if (attributes::body.of(shape).is(reference)) continue;
    if (nb::object since = attributes::body.target_of(shape); !since.is_none() && !since.is(body)) {
      Attachments::shapes_of(since).discard(shape);
    }
    attributes::body.set(shape, reference);
  }
  for (const ConstraintPart& part : constraints_) {
    nb::handle constraint = objects_[part.objects.begin];
    nb::handle a = held(part.objects)[0], b = held(part.objects)[1];
    for (const Attribute* end : {&attributes::a, &attributes::b}) {
      nb::object since = end->of(constraint);
      if (!since.is(a) && !since.is(b)) Attachments::constraints_of(since).discard(constraint);
    }
    attributes::a.set(constraint, a);
    attributes::b.set(constraint, b);
  }
  for (const BodyPart& part : bodies_) {
    Attributes body(objects_[part.objects.begin]);
    Attachments::shapes_of(body).assign(held(part.objects).first(part.shapes));
    Attachments::constraints_of(body).assign(held(part.objects).subspan(part.shapes));
  }
}

nb::list Parts::contents(Words values) const {
  nb::list result;
  each([&](const auto& part) {
    nb::list holds;
    for (const nb::object& object : held(part.objects)) holds.append(object);
    nb::bytes packed = simsnap::to_bytes(part.words.in(values));
    result.append(nb::make_tuple(objects_[part.objects.begin], packed, holds));
  });
  return result;
}

}  // namespace munk

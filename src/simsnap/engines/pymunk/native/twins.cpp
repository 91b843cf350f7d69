// Turns the parts of a snapshot into those of another instance, which then restores as usual.
#include "attachments.hpp"
#include "parts.hpp"

namespace munk {
namespace {

bool is_captured(nb::handle twins, nb::handle object) {
  int found = PySequence_Contains(twins.ptr(), object.ptr());
  if (found < 0) throw nb::python_error();
  return found;
}

nb::object twin_of(nb::handle twins, nb::handle object) {
  if (object.is_none()) return nb::none();
  nb::object twin = twins[object];
  // Two simulations cannot both have it in their space, or both list their constraints in it.
  if (twin.is(object) || twin.is_none())
    throw Unsupported("a Pymunk object has no twin of its own");
  return twin;
}

}  // namespace

bool Parts::translate_to(const Parts& others, nb::handle twins) const {
  // Otherwise the numbering has objects that are not compared here, or a body may have to move.
  auto is_plain = [](const Parts& parts) {
    return size_t(parts.roster.bodies.size()) == parts.bodies_.size() &&
           size_t(parts.roster.shapes.size()) == parts.shapes_.size() &&
           size_t(parts.roster.constraints.size()) == parts.constraints_.size() &&
           std::ranges::all_of(parts.bodies_, [](const BodyPart& part) {
             return part.space || !part.space_of_shapes;
           });
  };
  auto are_alike = [](const auto& ours, const auto& theirs) {
    return ours.words.size == theirs.words.size && ours.objects.size == theirs.objects.size;
  };
  // Each object comes two or three times, and asking `twins` is a call through Python.
  Numbering<PyObject> known(objects_.size() / 2);
  Vector<PyObject*> twin_by_number;
  auto are_twins = [&](const nb::object& ours, const nb::object& theirs) {
    nb::object own = target(ours);
    size_t number = known.add(own.ptr());
    if (number == twin_by_number.size()) {
      if (!own.is(ours) && !is_captured(twins, own)) return false;
      twin_by_number.push_back(twin_of(twins, own).ptr());
    }
    return target(theirs).is(twin_by_number[number]);
  };
  return is_plain(*this) && is_plain(others) &&
         roster.member_bodies == others.roster.member_bodies &&
         std::ranges::equal(bodies_, others.bodies_, are_alike) &&
         std::ranges::equal(shapes_, others.shapes_, are_alike) &&
         std::ranges::equal(constraints_, others.constraints_, are_alike) &&
         std::ranges::equal(objects_, others.objects_, are_twins);
}

Parts Parts::translated(nb::handle twins, nb::handle twin_space, nb::tuple numbered) const {
  Parts result;
  result.reserve(bodies_.size(), shapes_.size(), constraints_.size());
  result.word_count_ = word_count_;
  Vector<nb::object>& objects = result.objects_;
  Space* space = twin_space.is_none() ? nullptr : space_in(twin_space);
  auto twin_part = [&]<class T>(const Part<T>& part, T* native, size_t first) {
    Run held(uint32_t(first), uint32_t(objects.size() - first));
    return Part<T>{native, part.space ? space : nullptr, part.words, held};
  };

  for (const BodyPart& part : bodies_) {
    // A body that has left its shapes in a space is that space's to transfer.
    if (!space && !part.space && part.space_of_shapes) continue;
    size_t first = objects.size();
    nb::handle body = objects.emplace_back(twin_of(twins, objects_[part.objects.begin]));
    auto attach = [&](std::span<const nb::object> entries, const Attachments& list) {
      for (const nb::object& entry : entries) {
        // What was not captured is garbage, or the user's to lose.
        nb::object own = target(entry);
        if (is_captured(twins, own)) objects.push_back(list.entry_for(twin_of(twins, own)));
      }
    };
    attach(held(part.objects).first(part.shapes), Attachments::shapes_of(body));
    auto shapes = uint32_t(objects.size() - first - 1);
    attach(held(part.objects).subspan(part.shapes), Attachments::constraints_of(body));
    result.bodies_.push_back(
        {twin_part(part, body_in(body), first), part.space_of_shapes ? space : nullptr, shapes});
  }
  for (const ShapePart& part : shapes_) {
    size_t first = objects.size();
    nb::object shape = twin_of(twins, objects_[part.objects.begin]);
    nb::object reference = held(part.objects)[0], body = twin_of(twins, held(part.objects)[1]);
    if (!body.is_none()) reference = layout.chipmunk ? body : nb::weakref(body);
    objects.insert(objects.end(), {shape, reference, body});
    result.shapes_.push_back(
        {twin_part(part, shape_in(shape), first), part.body ? body_in(body) : nullptr});
  }
  for (const ConstraintPart& part : constraints_) {
    size_t first = objects.size();
    for (const nb::object& own : std::span(objects_).subspan(part.objects.begin, 3)) {
      objects.push_back(twin_of(twins, own));
    }
    result.constraints_.push_back({twin_part(part, constraint_in(objects[first]), first),
                                   body_in(objects[first + 1]), body_in(objects[first + 2])});
  }
  if (space) result.roster = roster_of(numbered);
  return result;
}

}  // namespace munk

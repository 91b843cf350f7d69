#include "saving.hpp"

#include "attachments.hpp"

namespace munk {
namespace {

const Attribute kSpace("space"), kBody("body"), kA("a"), kB("b"), kStaticBody("static_body");

// Names such as "body 12". The strings are kept, as making them would cost more than the save.
class Names {
 public:
  explicit Names(const std::string& noun) : prefix_(noun + " ") {}

  void add(nb::dict& references, uint64_t number, nb::handle object) {
    if (kept_.empty()) kept_.resize(kMostKept);
    auto& [kept_number, name] = kept_[number % kMostKept];
    if (!name || kept_number != number) {
      Py_XSETREF(name, nb::str((prefix_ + std::to_string(number)).c_str()).release().ptr());
      kept_number = number;
    }
    size_t before = references.size();
    if (!PyDict_SetDefault(references.ptr(), name, object.ptr())) throw nb::python_error();
    if (references.size() > before) return;
    references[(prefix_ + std::to_string(number) + "-" + std::to_string(before)).c_str()] = object;
  }

 private:
  static constexpr size_t kMostKept = 1 << 14;
  std::string prefix_;
  std::vector<std::pair<uint64_t, PyObject*>> kept_;
};

Names body_names("body"), bare_body_names("bare body"), outside_body_names("outside body"),
    shape_names("shape"), outside_shape_names("outside shape"), constraint_names("constraint"),
    handler_names("handler");

// The Python space that `object` names as its own, if that is `space`; else None.
nb::object wrapper_of(const Space* space, nb::handle object) {
  nb::object wrapper = space ? attributes::space.target_of(object) : nb::none();
  return !wrapper.is_none() && space_in(wrapper) == space ? wrapper : nb::none();
}

template <class T>
nb::tuple saved(nb::handle object, T* native, nb::handle space, nb::dict& references) {
  references[kSpace.name()] = space;
  if (!space.is_none()) return nb::make_tuple(space, references);
  Parts parts;
  parts.add(object, native);
  return nb::make_tuple(std::move(parts), references);
}

// A file's objects are paired with a new process's by name. The engine numbers shapes as they are
// added, so naming a body after its oldest shape keeps its name while others come and go.
class RosterBuilder {
 public:
  RosterBuilder(const Space* space, Roster& roster) : space_(space), roster_(roster) {}

  void add_member(nb::handle object, bool is_static_body) {
    Body* body = body_in(object);
    if (body->space != space_) {
      throw Unsupported("the space lists a body that the engine has removed from it");
    }
    add_body(object, body);
    ++roster_.member_bodies;
    Shape* oldest = body->shapes;
    while (oldest && oldest->next) oldest = oldest->next;
    if (is_static_body) {
      references[kStaticBody.name()] = object;
    } else if (oldest) {
      body_names.add(references, oldest->id, object);
    } else {
      bare_body_names.add(references, bare_bodies_++, object);
    }
  }

  void add_shape(nb::handle object) {
    Shape* shape = shape_in(object);
    roster_.shapes.add(shape);
    if (shape->space != space_)
      return outside_shape_names.add(references, outside_shapes_++, object);
    parts.add(object, shape);
    shape_names.add(references, shape->id, object);
    if (shape->body->space == space_) return;
    if (shape->body->space) refuse_shared_body();
    outsiders_.push_back(attributes::body.target_of(object));
  }

  void add_constraint(nb::handle object) {
    Constraint* constraint = constraint_in(object);
    constraint_names.add(references, roster_.constraints.add(constraint), object);
    if (constraint->space != space_) return;
    parts.add(object, constraint);
    if (constraint->a->space != space_) outsiders_.push_back(attributes::a.of(object));
    if (constraint->b->space != space_) outsiders_.push_back(attributes::b.of(object));
  }

  void add_handler(nb::handle object) {
    handler_names.add(references, roster_.handlers.size(), object);
    roster_.handlers.push_back(*pointer_in<Handler>(object, attributes::handler));
  }

  void add_outsiders() {
    for (const nb::object& object : outsiders_) {
      Body* body = body_in(object);
      if (roster_.bodies.find(body) != kNone) continue;
      outside_body_names.add(references, roster_.bodies.size() - roster_.member_bodies, object);
      add_body(object, body);
    }
  }

  Parts parts;
  nb::dict references;

 private:
  void add_body(nb::handle object, Body* body) {
    roster_.bodies.add(body);
    if (body->space && body->space != space_) return;  // Its own space saves it.
    for (Shape* shape = body->shapes; shape; shape = shape->next) {
      if (shape->space != (body->space ? space_ : body->shapes->space)) refuse_shared_body();
    }
    parts.add(object, body);
  }

  [[noreturn]] static void refuse_shared_body() {
    throw Unsupported("a body has shapes in a space that it has left for another; remove them too");
  }

  const Space* space_;
  Roster& roster_;
  std::vector<nb::object> outsiders_;
  uint64_t bare_bodies_ = 0, outside_shapes_ = 0;
};

}  // namespace

Space* idle_space_in(nb::handle object) {
  Space* space = space_in(object);
  // The engine unlocks a space for a part of each step, but Pymunk's flag stays set.
  if (attributes::locked.of(object).is(Py_True) || is_busy(space)) refuse_busy_space();
  return space;
}

void Structure::install(nb::handle object, const Parts& parts) const {
  parts.leave_other_spaces();
  Space& space = *idle_space_in(object);
  release_members(space);
  parts.write_values();
  write_members(space, roster, tables);
  write_contacts(space, roster, tables);
  write_broadphase(space, roster, tables);
  parts.write_links();
}

nb::tuple save_body(nb::handle object) {
  Body* body = body_in(object);
  nb::dict references;
  Attachments::shapes_of(object).each_shape(
      [&](nb::handle shape) { shape_names.add(references, references.size(), shape); });
  return saved(object, body, wrapper_of(body->space, object), references);
}

nb::tuple save_shape(nb::handle object) {
  Shape* shape = shape_in(object);
  nb::dict references;
  references[kBody.name()] = attributes::body.target_of(object);
  return saved(object, shape, wrapper_of(shape->space, object), references);
}

nb::tuple save_constraint(nb::handle object) {
  Constraint* constraint = constraint_in(object);
  nb::object a = attributes::a.of(object), b = attributes::b.of(object);
  nb::dict references;
  references[kA.name()] = a;
  references[kB.name()] = b;
  nb::object space = wrapper_of(constraint->space, a);
  if (space.is_none()) space = wrapper_of(constraint->space, b);
  return saved(object, constraint, space, references);
}

nb::tuple save_space(nb::handle object, nb::tuple bodies, nb::tuple shapes, nb::tuple constraints,
                     nb::tuple handlers) {
  Structure structure{{Numbering<Body>(bodies.size()), 0, Numbering<Shape>(shapes.size()),
                       Numbering<Constraint>(constraints.size())}};
  // Made first: its dict may start the collector, and no Python code may run while we read.
  RosterBuilder builder(space_in(object), structure.roster);
  const Space& space = *idle_space_in(object);
  builder.parts.reserve(bodies.size(), shapes.size(), constraints.size());
  for (nb::handle body : bodies) builder.add_member(body, false);
  if (nb::object body = attributes::static_body.of(object); !body.is_none()) {
    builder.add_member(body, true);
  }
  for (nb::handle shape : shapes) builder.add_shape(shape);
  for (nb::handle constraint : constraints) builder.add_constraint(constraint);
  for (nb::handle handler : handlers) builder.add_handler(handler);
  builder.add_outsiders();

  read_members(space, structure.roster, structure.tables);
  read_contacts(space, structure.roster, structure.tables);
  read_broadphase(space, structure.roster, structure.tables);
  return nb::make_tuple(std::move(builder.parts), std::move(structure), builder.references);
}

}  // namespace munk

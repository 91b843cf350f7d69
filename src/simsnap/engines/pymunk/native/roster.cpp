#include "roster.hpp"

#include "attachments.hpp"
#include "bytes.hpp"
#include "structure.hpp"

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
  nb::bytes values = simsnap::to_bytes(parts.read_values());
  return nb::make_tuple(nb::make_tuple(std::move(parts), values), references);
}

// A file's objects are paired with a new process's by name. The engine numbers shapes as they are
// added, so naming a body after its oldest shape keeps its name while others come and go.
class RosterBuilder {
 public:
  explicit RosterBuilder(const Space* space) : space_(space) {}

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

  void add_handler(nb::handle object) { handler_names.add(references, handlers_++, object); }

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
  Roster& roster_ = parts.roster;
  std::vector<nb::object> outsiders_;
  uint64_t bare_bodies_ = 0, outside_shapes_ = 0, handlers_ = 0;
};

}  // namespace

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

nb::tuple list_space(nb::handle object, nb::tuple bodies, nb::tuple shapes, nb::tuple constraints,
                     nb::tuple handlers) {
  simsnap::NoCollection no_collection;  // No Python code may run while we read.
  RosterBuilder builder(idle_space_in(object));
  builder.parts.reserve(bodies.size(), shapes.size(), constraints.size());
  for (nb::handle body : bodies) builder.add_member(body, false);
  if (nb::object body = attributes::static_body.of(object); !body.is_none()) {
    builder.add_member(body, true);
  }
  for (nb::handle shape : shapes) builder.add_shape(shape);
  for (nb::handle constraint : constraints) builder.add_constraint(constraint);
  for (nb::handle handler : handlers) builder.add_handler(handler);
  builder.add_outsiders();
  return nb::make_tuple(std::move(builder.parts), builder.references);
}

}  // namespace munk

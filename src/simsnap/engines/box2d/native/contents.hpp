// Everything in a world, oldest part first, with numbers in place of addresses.
//
// It is read from a world or made from a file's nodes, and any world can be rebuilt from it.
#pragma once

#include <optional>
#include <tuple>
#include <vector>

#include "memory.hpp"

namespace simsnap::box2d {

// The number of a joint that a gear joint has outlived.
constexpr int64_t gone = -1;

// A part, and the address that it has in its world. `members` lists what Python sees of a copy.
template <class Part>
struct Copy {
  Part* address = nullptr;
  Part value = {};
};

struct ShapeCopy : Copy<Shape> {
  std::vector<Vector> chain;

  auto members() { return std::tie(value, chain); }
};

struct FixtureCopy : Copy<Fixture> {
  ShapeCopy shape;
  // Of each proxy in the broad phase. There are none while the body is inactive.
  std::vector<int32_t> leaves;
  std::vector<Bounds> bounds;

  auto members() { return std::tie(value, shape, leaves, bounds); }
};

struct BodyCopy : Copy<Body> {
  std::vector<FixtureCopy> fixtures;

  auto members() { return std::tie(value, fixtures); }
  // Its first leaf in the broad phase. Worlds that one program built number these alike.
  int32_t leaf() const {
    return fixtures.empty() || fixtures[0].leaves.empty() ? no_node : fixtures[0].leaves[0];
  }
};

struct Contents {
  // The number of a callback is 1 if it is None, which is not the default: without a filter, all
  // fixtures collide.
  Header header;
  std::vector<BodyCopy> bodies;
  std::vector<Copy<Joint>> joints;
  // These count each fixture within its body.
  std::vector<Copy<Contact>> contacts;
  // The numbers of these nodes order new contacts, and the shape of their tree orders queries.
  std::vector<TreeNode> nodes;
  std::vector<int32_t> moves;

  auto members() { return std::tie(header, bodies, joints, contacts, nodes, moves); }
  const FixtureCopy& fixture_of(const Contact& contact, int end) const {
    return bodies[contact.body(end).number].fixtures[contact.fixtures[end].number];
  }
  // Null if the engine has no contact between its shapes.
  void* vtable_of(const Contact& contact) const {
    auto kind = [&](int end) { return fixture_of(contact, end).shape.value.kind; };
    return engine.contact_vtables[kind(0)][kind(1)];
  }

  // Visits each body with its fixtures and their shapes, then each joint, then each contact.
  void each_part(auto visit) {
    for (BodyCopy& body : bodies) {
      visit(body);
      for (FixtureCopy& fixture : body.fixtures) visit(fixture), visit(fixture.shape);
    }
    for (Copy<Joint>& joint : joints) visit(joint);
    for (Copy<Contact>& contact : contacts) visit(contact);
  }
};

// These read `saved`, or live memory if that is null.
Contents read_contents(const Header& header, const Memory* saved);
ShapeCopy read_shape(Shape* address, const Memory* saved);

// Throws Damaged unless every index that the engine follows in untrusted `contents` is good.
void validate(const Contents& contents);

// Why the code that built `live` hardly built `saved`, if there is a reason.
std::optional<const char*> scene_difference(const Contents& saved, const Contents& live);

// Makes `world`, which holds `present`, hold `contents`, whose parts get their new addresses. It
// then has no user data or callbacks of the user's, and the caller must release those that it had.
void rebuild(EngineWorld& world, Contents& contents, Contents present);
// Writes a shape of the same kind over one that is in no fixture.
void overwrite_shape(Shape* address, const ShapeCopy& shape);

}  // namespace simsnap::box2d

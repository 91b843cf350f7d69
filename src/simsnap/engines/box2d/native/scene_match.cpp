// Tells a snapshot of another scene from one of a run that has since changed its bodies.
//
// A run may destroy any body, and a build may draw its sizes at random, so this goes by the oldest
// bodies alone and refuses only worlds that differ in several ways at once.
#include <algorithm>
#include <set>

#include "contents.hpp"

namespace simsnap::box2d {
namespace {

// The kinds of shapes and joints at a body, as sets of bits.
struct Kind {
  bool is_static;
  unsigned shapes, joints;

  auto operator<=>(const Kind&) const = default;
};

// The leaf and kind of each body in the broad phase, oldest first.
std::vector<std::pair<int32_t, Kind>> kinds_in(const Contents& contents) {
  std::vector<std::pair<int32_t, Kind>> bodies;
  for (const BodyCopy& body : contents.bodies) {
    unsigned shapes = 0;
    for (const FixtureCopy& fixture : body.fixtures) shapes |= 1 << fixture.shape.value.kind;
    bodies.push_back({body.leaf(), {body.value.type == Body::fixed, shapes, 0}});
  }
  for (auto& [_, joint] : contents.joints) {
    for (auto body : joint.bodies) bodies[body.number].second.joints |= 1 << joint.kind;
  }
  std::erase_if(bodies, [](auto& body) { return body.first == no_node; });
  return bodies;
}

// The radius and the vertices of each shape.
std::set<std::string> sizes_in(const Contents& contents) {
  std::set<std::string> sizes;
  for (const BodyCopy& body : contents.bodies) {
    for (const FixtureCopy& fixture : body.fixtures) {
      const Shape& shape = fixture.shape.value;
      std::span<const Vector> vertices = fixture.shape.chain;
      if (shape.kind == Shape::edge) vertices = shape.ends;
      if (shape.kind == Shape::polygon) {
        vertices = {shape.as_polygon.corners, size_t(shape.as_polygon.corner_count)};
      }
      std::string size(reinterpret_cast<const char*>(&shape.radius), sizeof shape.radius);
      sizes.insert(
          size.append(reinterpret_cast<const char*>(vertices.data()), vertices.size_bytes()));
    }
  }
  return sizes;
}

}  // namespace

std::optional<const char*> scene_difference(const Contents& saved, const Contents& live) {
  auto theirs = kinds_in(saved), ours = kinds_in(live);
  auto has = [](auto& bodies, Kind kind) {
    return std::ranges::any_of(bodies, [&](auto& body) { return body.second == kind; });
  };
  size_t pairs = 0, alike = 0, moving = 0, moving_alike = 0;
  bool has_foreign_kind = false;
  // Worlds number their leaves alike until one is destroyed.
  for (; pairs < std::min(theirs.size(), ours.size()); ++pairs) {
    if (theirs[pairs].first != ours[pairs].first || ours[0].first != 0) break;
    Kind one = theirs[pairs].second, other = ours[pairs].second;
    bool is_alike = one.shapes & other.shapes, is_moving = !one.is_static && !other.is_static;
    alike += is_alike, moving += is_moving, moving_alike += is_moving && is_alike;
    if (one != other && !has_foreign_kind)
      has_foreign_kind = !has(ours, one) || !has(theirs, other);
  }
  if (pairs > 1 && !alike) return "each of their oldest bodies has another kind of shape";
  if (moving && !moving_alike && saved.header.gravity != live.header.gravity) {
    return "their gravity differs, and so do the shapes of all their oldest moving bodies";
  }
  if (!has_foreign_kind) return std::nullopt;
  std::set<std::string> sizes = sizes_in(live);
  for (const std::string& size : sizes_in(saved)) {
    if (sizes.contains(size)) return std::nullopt;
  }
  return "they have no shape in common, and their oldest bodies are of other kinds";
}

}  // namespace simsnap::box2d

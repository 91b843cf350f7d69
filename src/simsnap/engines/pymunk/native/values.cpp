#include "values.hpp"

#include <cstring>

#include "library.hpp"
#include "storage.hpp"

namespace munk {
namespace {

template <class... Fields>
constexpr size_t kWordsIn = (sizeof(Fields) + ...) / sizeof(Word);

constexpr size_t kBodyWords = kWordsIn<Body::Motion, Body::Bias, double>;
constexpr size_t kShapeWords = kWordsIn<Shape::Material, Shape::Filter, uint64_t>;
constexpr size_t kConstraintWords = kWordsIn<Constraint::Limits, Word, Constraint::Callbacks>;

void put_words(Vector<Word>& out, const void* source, size_t count) {
  size_t at = out.size();
  out.resize(at + count);
  std::memcpy(out.data() + at, source, count * sizeof(Word));
}

template <class... Fields>
void put(Vector<Word>& out, const Fields&... fields) {
  size_t at = out.size();
  out.resize(at + kWordsIn<Fields...>);
  ((std::memcpy(&out[at], &fields, sizeof fields), at += kWordsIn<Fields>), ...);
}

// Fills the fields from the front of `words`, and returns the rest.
template <class... Fields>
Words take(Words words, Fields&... fields) {
  ((std::memcpy(&fields, words.data(), sizeof fields), words = words.subspan(kWordsIn<Fields>)),
   ...);
  return words;
}

size_t fixed_geometry_words(const Shape& shape) {
  return *shape.kind == ShapeType::kCircle ? kCircleWords : kSegmentWords;
}

void set_corners(Polygon& polygon, int corners) {
  if (corners == polygon.corners) return;
  double* planes = corners > Polygon::kInlineCorners
                       ? allocate<double>(corners * Polygon::kWordsPerCorner)
                       : polygon.inline_planes;
  if (polygon.planes != polygon.inline_planes) std::free(polygon.planes);
  polygon.planes = planes;
  polygon.corners = corners;
}

}  // namespace

void read_values(const Body& body, Vector<Word>& out) {
  put(out, body.motion, body.bias, body.idle_time);
}

void read_values(const Shape& shape, Vector<Word>& out) {
  put(out, shape.material, shape.filter, shape.id);
  if (*shape.kind == ShapeType::kPolygon) {
    const auto& polygon = static_cast<const Polygon&>(shape);
    put(out, polygon.radius);
    put_words(out, polygon.planes, polygon.corners * Polygon::kWordsPerCorner);
  } else {
    put_words(out, &shape + 1, fixed_geometry_words(shape));
  }
}

void read_values(const Constraint& constraint, Vector<Word>& out) {
  put(out, constraint.limits, Word{constraint.collide_bodies}, constraint.callbacks);
  put_words(out, &constraint + 1, library.words_of(constraint));
}

bool fits(const Body&, size_t words) { return words == kBodyWords; }

bool fits(const Shape& shape, size_t words) {
  if (*shape.kind != ShapeType::kPolygon) return words == kShapeWords + fixed_geometry_words(shape);
  return words > kShapeWords + 1 && (words - kShapeWords - 1) % Polygon::kWordsPerCorner == 0;
}

bool fits(const Constraint& constraint, size_t words) {
  return words == kConstraintWords + library.words_of(constraint);
}

void write_values(Body& body, Words words) { take(words, body.motion, body.bias, body.idle_time); }

void write_values(Shape& shape, Words words) {
  words = take(words, shape.material, shape.filter, shape.id);
  void* geometry = &shape + 1;
  if (*shape.kind == ShapeType::kPolygon) {
    auto& polygon = static_cast<Polygon&>(shape);
    words = take(words, polygon.radius);
    set_corners(polygon, int(words.size() / Polygon::kWordsPerCorner));
    geometry = polygon.planes;
  }
  std::memcpy(geometry, words.data(), words.size_bytes());
}

void write_values(Constraint& constraint, Words words) {
  Word collide_bodies;
  words = take(words, constraint.limits, collide_bodies, constraint.callbacks);
  constraint.collide_bodies = uint8_t(collide_bodies);
  std::memcpy(&constraint + 1, words.data(), words.size_bytes());
}

BodyType body_type_in(Words words) {
  Body body;
  write_values(body, words);
  return body.type();
}

}  // namespace munk

// The numbers of one body, shape or constraint as 8-byte words, in the order of `layout.py`.
#pragma once

#include <cstring>

#include "library.hpp"
#include "storage.hpp"

namespace munk {

using Word = uint64_t;
using Words = std::span<const Word>;

template <class Visit, class... Fields>
void each_field(Visit visit, Fields&... fields) {
  (visit(&fields, sizeof fields), ...);
}

// Calls `visit(address, bytes)` for each run of the part's numbers. A run starts a new word.
void each_run(Body& body, auto visit) { each_field(visit, body.motion, body.bias, body.idle_time); }

void each_run(Shape& shape, auto visit) {
  each_field(visit, shape.material, shape.filter, shape.id);
  if (*shape.kind == ShapeType::kCircle) return visit(&shape + 1, kCircleWords * sizeof(Word));
  if (*shape.kind == ShapeType::kSegment) return visit(&shape + 1, kSegmentWords * sizeof(Word));
  auto& polygon = static_cast<Polygon&>(shape);
  each_field(visit, polygon.radius);
  visit(polygon.planes, polygon.corners * Polygon::kWordsPerCorner * sizeof(Word));
}

void each_run(Constraint& constraint, auto visit) {
  each_field(visit, constraint.limits, constraint.collide_bodies, constraint.callbacks);
  visit(&constraint + 1, library.words_of(constraint) * sizeof(Word));
}

constexpr size_t words_in(size_t bytes) { return (bytes + sizeof(Word) - 1) / sizeof(Word); }

template <class T>
size_t count_words(T& part) {
  size_t count = 0;
  each_run(part, [&](void*, size_t bytes) { count += words_in(bytes); });
  return count;
}

// `out` must be zero, since a flag fills only a part of its word.
template <class T>
void read_values(T& part, Word* out) {
  each_run(part, [&](void* run, size_t bytes) {
    std::memcpy(std::exchange(out, out + words_in(bytes)), run, bytes);
  });
}

// Only a polygon can change its number of words, by gaining or losing corners.
inline void resize(Shape& shape, size_t words) {
  auto gained = (ptrdiff_t(words) - ptrdiff_t(count_words(shape))) / int(Polygon::kWordsPerCorner);
  auto& polygon = static_cast<Polygon&>(shape);
  if (*shape.kind != ShapeType::kPolygon || !gained || polygon.corners + gained < 1) return;
  int corners = polygon.corners + int(gained);
  double* planes = corners > Polygon::kInlineCorners
                       ? allocate<double>(corners * Polygon::kWordsPerCorner)
                       : polygon.inline_planes;
  if (polygon.planes != polygon.inline_planes) std::free(polygon.planes);
  polygon.planes = planes;
  polygon.corners = corners;
}

template <class T>
void write_values(T& part, Words words) {
  if constexpr (std::is_same_v<T, Shape>) resize(part, words.size());
  if (count_words(part) != words.size()) throw Damaged("the numbers are of another kind of object");
  const Word* next = words.data();
  each_run(part, [&](void* run, size_t bytes) {
    std::memcpy(run, std::exchange(next, next + words_in(bytes)), bytes);
  });
}

}  // namespace munk

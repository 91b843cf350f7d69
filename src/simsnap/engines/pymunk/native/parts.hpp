// Saved bodies, shapes and constraints: the Python objects they hold, and where their numbers are.
#pragma once

#include "tables.hpp"
#include "values.hpp"
#include "wrappers.hpp"

namespace munk {

// Called with each object that was taken out of a space, to update that space's Python side.
inline PyObject* on_evicted;

class Parts {
 public:
  void reserve(size_t bodies, size_t shapes, size_t constraints);
  void add(nb::handle object, Body* body);
  void add(nb::handle object, Shape* shape);
  void add(nb::handle object, Constraint* constraint);

  // The numbers that they have now. None may have changed its kind or its number of corners.
  Vector<Word> read_values() const;

  // Throws if a restore could not go through.
  void ready() const;
  // The three stages of a restore. Only the second runs no Python code.
  void leave_other_spaces(Words values) const;
  void write_values(Words values) const;
  void write_links() const;

  // (object, values, held) for each. A body holds the entries of its `Attachments`.
  nb::list contents(Words values) const;

  // The same for the objects that `twins` gives in their place. `numbered` is for `roster_of`.
  Parts translated(nb::handle twins, nb::handle twin_space, nb::tuple numbered) const;

  // Whether `others`, the parts of another space, are what `translated` would give.
  bool translate_to(const Parts& others, nb::handle twins) const;

  // Empty unless these are the parts of a space.
  Roster roster;

  // For the garbage collector.
  const Vector<nb::object>& objects() const { return objects_; }

 private:
  struct Run {
    uint32_t begin, size;

    Words in(Words values) const { return values.subspan(begin, size); }
  };
  template <class T>
  struct Part {
    T* native;
    Space* space;
    Run words;
    Run objects;  // The part's own Python object, then those that it holds.
  };
  struct BodyPart : Part<Body> {
    Space* space_of_shapes;
    uint32_t shapes;
  };
  struct ShapePart : Part<Shape> {
    Body* body;
  };
  struct ConstraintPart : Part<Constraint> {
    Body *a, *b;
  };

  template <class T>
  Part<T> record(T* native, size_t first_object);
  void each(auto visit) const {
    std::ranges::for_each(bodies_, visit);
    std::ranges::for_each(shapes_, visit);
    std::ranges::for_each(constraints_, visit);
  }
  template <class T>
  bool is_astray(const Part<T>& part, Words) const;
  bool is_astray(const BodyPart& part, Words values) const;
  std::span<const nb::object> held(Run run) const {
    return {objects_.data() + run.begin + 1, run.size - 1};
  }

  Vector<BodyPart> bodies_;
  Vector<ShapePart> shapes_;
  Vector<ConstraintPart> constraints_;
  Vector<nb::object> objects_;
  uint32_t word_count_ = 0;
};

// From four tuples: the bodies in a space, those outside, its shapes and its constraints.
Roster roster_of(nb::tuple numbered);

// These take a part out of whatever space holds it, without running any callback of the user's. A
// body takes along its shapes, and the constraints on it in that space.
void evict(Body& body);
void evict(Shape& shape);
void evict(Constraint& constraint);
// Returns each handler with the `separate` function that it had.
std::vector<std::pair<Handler*, Function>> mute_separations(Space& space);

// Whether the space is in the middle of a step or a query.
bool is_busy(const Space* space);
[[noreturn]] void refuse_busy_space();

}  // namespace munk

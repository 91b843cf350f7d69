// State that lies outside Data. Each function looks at the object's class, and does nothing if it
// has no hook for it.
#pragma once

#include "archive.hpp"

namespace simsnap {

// What makes or removes components. It is kept with the root, and loaded before all else.
void archive_contacts(Archive& archive);

void archive_state_vectors(Base& object, Archive& archive);
void archive_collision(Base& object, Archive& archive);
void archive_topology(Base& object, Archive& archive);
void archive_mechanics(Base& object, Archive& archive);
// The bytes of Data whose type SOFA does not describe.
void archive_opaque_data(Base& object, Archive& archive);
// Counters and dirty flags. Writing any value changes them, so they are loaded last.
void archive_data_flags(Base& object, Archive& archive);

// Calls `hook` if `object` is one of `Classes`.
template <class... Classes, class Hook>
void when(Base& object, Hook hook) {
  (
      [&] {
        if (auto* found = dynamic_cast<Classes*>(&object)) hook(*found);
      }(),
      ...);
}

}  // namespace simsnap

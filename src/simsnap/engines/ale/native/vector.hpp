// ALE's native vector environment, in whichever layout the installed release has.
#pragma once

#include <memory>
#include <optional>

#include "machine.hpp"

namespace simsnap {

struct VectorState {
  std::vector<std::shared_ptr<Preprocessor>> games;
  bool is_started, resets_in_same_step;
};

// Waits until its threads sleep. Gives nothing if a batch is under way.
std::optional<VectorState> open_vector(nanobind::handle object);

// What a first reset does besides resetting the games.
void mark_started(nanobind::handle object, bool started);

}  // namespace simsnap

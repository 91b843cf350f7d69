// The functions and constants of the loaded engine.
#pragma once

#include "errors.hpp"
#include "layout.hpp"

namespace munk {

using simsnap::Damaged, simsnap::Unsupported;

struct Library {
  // How many words follow the common part of this constraint.
  size_t words_of(const Constraint& constraint) const {
    for (auto [kind, words] : constraint_words) {
      if (kind == constraint.kind) return words;
    }
    throw Unsupported("a constraint is of a kind that Pymunk does not define; take it out");
  }

  Space* (*new_space)();
  void (*free_space)(Space*);
  void (*use_grid)(Space*, double cell_size, int cell_count);
  void (*remove_body)(Space*, Body*);
  void (*remove_shape)(Space*, Shape*);
  Handler* (*add_handler)(Space*, uint64_t type_a, uint64_t type_b);
  void* (*remove_from_set)(void* set, uint64_t hash, const void* item);
  const Handler* idle_handler;
  Handler new_handler;  // Chipmunk's functions in it pass each call on to the wildcard handlers.
  const void* tree_kind;
  std::vector<std::pair<const void*, size_t>> constraint_words;
};

inline Library library;

}  // namespace munk

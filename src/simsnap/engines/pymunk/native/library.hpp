// The functions and constants of the loaded engine.
#pragma once

#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "layout.hpp"

namespace munk {

// The simulation cannot be saved or restored as it stands.
struct Unsupported : std::runtime_error {
  using runtime_error::runtime_error;
};

// Tables from a file contradict themselves or the objects that they describe.
struct Damaged : std::runtime_error {
  using runtime_error::runtime_error;
};

struct Library {
  void open(const std::string& path);
  // How many words follow the common part of this constraint.
  size_t words_of(const Constraint& constraint) const;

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

// Sends what PyBullet allocates during a call to the heap of the connection that it is about.
#pragma once

#include <utility>
#include <vector>

#include "heap.hpp"
#include "got_patch.hpp"

namespace simsnap::bullet {

struct Routing {
  // Takes back the blocks that it contains.
  Heap* heap = nullptr;
  // Whether it also serves new blocks to PyBullet's own code.
  bool serves_engine = false;
  // And to libstdc++, where strings are allocated. Only set while no Python code can run.
  bool serves_runtime = false;
  // Whether the server is at work, so that what libstdc++ frees is the server's.
  bool in_server = false;
};

extern constinit thread_local Routing routing;

class Routed {
 public:
  explicit Routed(Routing inner) : outer_(std::exchange(routing, inner)) {}
  Routed(const Routed&) = delete;
  ~Routed() { routing = outer_; }

 private:
  Routing outer_;
};

// If set, gets each block that `Heap::keeps_outside_blocks` saves from being freed.
extern std::vector<uintptr_t>* kept_blocks;

void redirect_allocation(const Library& engine);

}  // namespace simsnap::bullet

// Sends what PyBullet allocates during a call to the heap of the connection that it is about.
#pragma once

#include <utility>

#include "heap.hpp"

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

// If set, gets the address of each block that `Heap::keeps_outside_blocks` saves from being freed.
inline int kept_blocks_pipe = -1;

// Redirects what PyBullet's own library allocates.
void redirect_allocation();

// The server's strings are allocated inside libstdc++, where PyBullet's imports have no say. A heap
// is complete only with them, so libstdc++'s own `new` and `delete` are redirected too, from the
// first DIRECT connection on. The hooks act only on a thread that is inside a DIRECT server, and pass
// every other call on. Throws std::runtime_error if libstdc++ does not allocate through such slots.
void redirect_runtime_allocation();

}  // namespace simsnap::bullet

// ODE's random seed. It is one per process, and only dWorldQuickStep draws on it.
#pragma once

#include <memory>
#include <optional>

#include "got_patch.hpp"
#include "layout.hpp"

namespace simsnap::ode {

// Setting the seed would change the run of another thread that is drawing on it. So a world that
// has taken no quickstep then gets its seed later: at its first quickstep, if it ever takes one.
// All methods need the lock of the blocks.
class Seed {
 public:
  explicit Seed(const Library& library);
  void watch_steps(const Library& library);

  unsigned long of(const World* world) const;
  void restore(const World* world, unsigned long seed);

  void before_step(const World* world, bool quick);
  void after_quickstep();

 private:
  bool is_another_threads(bool world_has_stepped) const;

  unsigned long (*get_)();
  void (*set_)(unsigned long);
  // The thread that took the latest quickstep, and the seed after it, once it has ended.
  std::weak_ptr<const void> drawer_;
  std::optional<unsigned long> left_;
};

}  // namespace simsnap::ode

// ODE's random seed. It is one per process, and only dWorldQuickStep draws on it.
#pragma once

#include <memory>
#include <optional>

#include "blocks.hpp"
#include "got_patch.hpp"
#include "layout.hpp"

namespace simsnap::ode {

// Setting the seed would change the run of another thread that is drawing on it. So a world that
// has taken no quickstep then gets its seed later: at its first quickstep, if it ever takes one.
//
// A copy must not draw on its original's seed. So its worlds have a stream of their own, which is
// put into ODE when one of them takes a quickstep or is restored. The program's own calls cannot be
// watched: if they have changed the seed, that is for the next world to be saved or quickstepped.
//
// All methods need the lock of the blocks.
class Seed {
 public:
  explicit Seed(const Library& library);
  void watch_steps(const Library& library);

  unsigned long of(const World* world);
  void restore(const World* world, unsigned long seed);
  // Gives a new world the stream of `sibling`, or if that is null a new one that starts at `seed`.
  void separate(const void* world, const void* sibling, unsigned long seed);

  void before_step(const World* world, bool quick);
  void after_quickstep(const World* world);

 private:
  bool is_another_threads(bool world_has_stepped) const;
  const std::shared_ptr<SeedStream>& stream_of(const World* world) const;
  bool is_meant_for(const World* world) const;
  void make_current(const World* world);

  unsigned long (*get_)();
  void (*set_)(unsigned long);
  // The thread that took the latest quickstep, and the seed after it, once it has ended.
  std::weak_ptr<const void> drawer_;
  std::optional<unsigned long> left_;
  // The stream of all worlds but copies, the one that ODE holds, and its seed when last seen.
  std::shared_ptr<SeedStream> shared_ = std::make_shared<SeedStream>(), current_ = shared_;
  unsigned long known_ = 0;
};

}  // namespace simsnap::ode

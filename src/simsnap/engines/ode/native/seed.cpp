#include "seed.hpp"

#include "engine.hpp"
#include "hooks.hpp"

namespace simsnap::ode {
namespace {

// Lives as long as its thread.
const std::shared_ptr<const void>& this_thread() {
  static thread_local const std::shared_ptr<const void> token = std::make_shared<char>();
  return token;
}

// Both of ODE's ways to step go through dxProcessIslands, with their own `stepper`.
template <size_t>
struct StepHook {
  static inline bool (*original)(World*, const void*, double, void*, void*);
  static inline Seed* seed;
  static inline void* quick_stepper;

  static bool call(World* world, const void* islands, double size, void* stepper, void* estimate) {
    const bool quick = stepper == quick_stepper;
    auto lock = lock_blocks();
    seed->before_step(world, quick);
    lock.unlock();
    const bool done = original(world, islands, size, stepper, estimate);
    if (quick) {
      lock.lock();
      seed->after_quickstep(world);
    }
    return done;
  }

  static void install(const Library& library, Seed& its_seed) {
    seed = &its_seed;
    quick_stepper = library.find("_Z17dxQuickStepIslandPK30dxStepperProcessingCallContext");
    const std::string name =
        "_Z16dxProcessIslandsP7dxWorldRK25dxWorldProcessIslandsInfo"
        "dPFvPK30dxStepperProcessingCallContextEPF";
    // The last argument is a function, which later releases give one more parameter.
    for (const char* ending : {"jjjE", "jjjjE"}) {
      redirect_own(library, (name + ending).c_str(), original, call);
    }
  }
};

}  // namespace

Seed::Seed(const Library& library) {
  bind_symbol(library, "dRandGetSeed", get_);
  bind_symbol(library, "dRandSetSeed", set_);
}

void Seed::watch_steps(const Library& library) { install_hooks<StepHook>(library, *this); }

const std::shared_ptr<SeedStream>& Seed::stream_of(const World* world) const {
  const auto& assets = block_of(world).assets;
  return assets && assets->seed.stream ? assets->seed.stream : shared_;
}

// Whether the world goes on from what ODE holds. Building a new one may have set the same again.
bool Seed::is_meant_for(const World* world) const {
  const auto& stream = stream_of(world);
  return stream == current_ || get_() != known_ || block_of(world).birth > stream->left;
}

void Seed::make_current(const World* world) {
  if (stream_of(world) != current_) *current_ = {known_, tick()};
  current_ = stream_of(world);
  known_ = get_();
}

void Seed::separate(const void* world, const void* sibling, unsigned long seed) {
  block_of(world).own_assets().seed.stream =
      sibling ? block_of(sibling).own_assets().seed.stream
              : std::make_shared<SeedStream>(SeedStream{seed, never});
}

unsigned long Seed::of(const World* world) {
  const bool is_busy = is_another_threads(true);
  if (stream_of(world) != current_ && (is_busy || !is_meant_for(world))) {
    return stream_of(world)->seed;
  }
  if (!is_busy) make_current(world);
  const auto& assets = block_of(world).assets;
  const unsigned long now = get_();
  // If the seed has moved since the restore, the world would have gone on from the new one.
  return assets && assets->seed.found == now ? assets->seed.wanted : now;
}

void Seed::restore(const World* world, unsigned long seed) {
  SeedUse& use = block_of(world).own_assets().seed;
  if (!use.quick && is_another_threads(use.stepped)) {
    use.found = get_();
    use.wanted = seed;
    if (use.stream) use.stream->seed = seed;
  } else {
    use.found.reset();
    set_(seed);
    make_current(world);
  }
}

// A new world's own thread may have set the seed while building, and will want it again.
bool Seed::is_another_threads(bool world_has_stepped) const {
  const auto drawer = drawer_.lock();
  return drawer && drawer != this_thread() && (world_has_stepped || !left_ || left_ == get_());
}

void Seed::before_step(const World* world, bool quick) {
  SeedUse& use = block_of(world).own_assets().seed;
  use.stepped = true;
  if (!quick) return;
  use.quick = true;
  if (std::exchange(use.found, std::nullopt) == get_()) {
    set_(use.wanted);
  } else if (!is_meant_for(world)) {
    set_(stream_of(world)->seed);
  }
  make_current(world);
  drawer_ = this_thread();
  left_.reset();
}

void Seed::after_quickstep(const World* world) {
  make_current(world);
  left_ = known_;
}

}  // namespace simsnap::ode

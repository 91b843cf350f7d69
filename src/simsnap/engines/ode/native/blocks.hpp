// Watches ODE's allocations, so that a destroyed object can come back at its old address.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

namespace simsnap::ode {

using Bytes = std::vector<std::byte>;
struct Geom;

// What is known of one address. Never deleted: the next allocation there takes it over.
struct Block {
  void* address = nullptr;
  size_t size = 0;        // 0 if it was allocated before the watch began.
  uint64_t birth = 0;     // The clock when it was allocated.
  uint64_t mark = 0;      // The last pass that reached it.
  uint64_t retired = 0;   // The clock when a restore undid it, or 0.
  uint32_t pins = 0;      // A destroyed object's memory is held while a snapshot needs it.
  int32_t identity = -1;  // Its number among the objects that existed when the handles were named.
  bool alive = true;
  bool from_new = false;

  struct Assets;
  std::unique_ptr<Assets> assets;
  Assets& own_assets();
  void* keep_copy(size_t buffer, std::span<const std::byte> contents);
};

// A reference that notices when the object is destroyed.
struct Watched {
  Block* block = nullptr;
  uint64_t birth = 0;

  Watched() = default;
  explicit Watched(Block* watched) : block(watched), birth(watched->birth) {}
  bool alive() const { return block && block->alive && block->birth == birth; }
};

// The seed of some worlds while ODE holds that of others, and the clock when it was put aside.
struct SeedStream {
  unsigned long seed = 0;
  uint64_t left = 0;
};

// How a world uses the random seed; see seed.hpp.
struct SeedUse {
  std::shared_ptr<SeedStream> stream;  // Null unless the world is a copy's.
  bool stepped = false, quick = false;
  // A restore that left the seed alone found the first, and wants the second.
  std::optional<unsigned long> found;
  unsigned long wanted = 0;
};

// A space that another has collided with, and a digest of its geoms; see scenery.hpp.
struct Meeting : Watched {
  uint64_t digest;

  const Geom* space() const { return static_cast<const Geom*>(block->address); }
};

// The kinds of geoms and joints that a PyODE world's bodies have had, as one bit for each Kind.
struct KindsUsed {
  uint64_t ever = 0;
  std::optional<uint64_t> at_first_step;
};

// What only a few blocks need.
struct Block::Assets {
  std::vector<Bytes> copies;  // Stand in for buffers of the user's that may be gone.
  std::vector<std::weak_ptr<const Bytes>> saved;
  SeedUse seed;
  std::vector<Meeting> met;
  std::optional<KindsUsed> kinds_used;    // Absent if the world is older than the watch.
  std::shared_ptr<bool> collection_due;  // One for a PyODE world and its spaces.
};

// Held around everything below. ctypes releases the GIL, so ODE may allocate on any thread.
std::unique_lock<std::recursive_mutex> lock_blocks();

// A number greater than any given before.
uint64_t tick();
Block* find_block(const void* address);
void prefetch_lookup(const void* address);
// The block of an object that is known to exist.
Block& block_of(const void* address);
void unpin(Block& block);
// A library that was not watched until now may have live objects where another's were destroyed.
void forget_deaths();
const std::deque<Block>& all_blocks();
// Whether a block that could be a geom or mesh data, allocated after `time`, lives without `mark`.
bool any_unmarked_since(uint64_t time, uint64_t mark);

void* on_allocate(size_t size);
void on_free(void* address, size_t size);
// Heightfield data is the one object that bypasses ODE's allocation handlers.
void* on_new(size_t size);
void on_delete(void* address, size_t size);

}  // namespace simsnap::ode

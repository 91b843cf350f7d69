#include "blocks.hpp"

#include <pthread.h>

#include <bit>
#include <cstdlib>

#include "layout.hpp"

namespace simsnap::ode {
namespace {

// Open addressing, as a save looks up every object and blocks are never erased.
class Table {
 public:
  Block* find(const void* address) { return slot(address).block; }

  void prefetch(const void* address) const { __builtin_prefetch(&slots_[home(address)]); }
  std::deque<Block>& blocks() { return blocks_; }

  Block& insert(void* address) {
    if (Block* found = find(address)) return *found;
    if (2 * blocks_.size() >= slots_.size()) grow();
    Block& block = blocks_.emplace_back();
    block.address = address;
    slot(address) = {address, &block};
    return block;
  }

 private:
  struct Slot {
    const void* address = nullptr;
    Block* block = nullptr;
  };

  size_t home(const void* address) const {
    return (reinterpret_cast<uintptr_t>(address) * 0x9E3779B97F4A7C15) >> 32 & (slots_.size() - 1);
  }

  Slot& slot(const void* address) {
    const size_t mask = slots_.size() - 1;
    size_t at = home(address);
    while (slots_[at].block && slots_[at].address != address) at = (at + 1) & mask;
    return slots_[at];
  }

  void grow() {
    slots_.assign(2 * slots_.size(), {});
    for (Block& block : blocks_) slot(block.address) = {block.address, &block};
  }

  std::vector<Slot> slots_{256};
  std::deque<Block> blocks_;
};

// Left undestroyed, since ODE may free memory while the process exits.
Table& table = *new Table;
std::recursive_mutex* mutex = new std::recursive_mutex;
uint64_t clock = 0;
// Oldest first.
auto& newcomers = *new std::vector<Watched>;

// A child gets a new mutex: its one thread does not count as the owner of the old one.
[[maybe_unused]] const int fork_handlers = pthread_atfork(
    [] { mutex->lock(); }, [] { mutex->unlock(); }, [] { mutex = new std::recursive_mutex; });

void release(Block& block) {
  block.assets.reset();
  if (block.from_new) {
    ::operator delete(block.address);
  } else {
    std::free(block.address);
  }
}

bool could_be_geom_or_data(size_t size) {
  const bool is_array = std::has_single_bit(size) && size != sizeof(Convex);
  return size == sizeof(HeightfieldData) ||
         (size > sizeof(Geom) && size <= sizeof(Trimesh) && !is_array);
}

void note_newcomer(Block& block) {
  if (newcomers.size() == newcomers.capacity()) {
    std::erase_if(newcomers, [](const Watched& each) { return !each.alive(); });
    newcomers.reserve(2 * newcomers.size() + 64);
  }
  newcomers.emplace_back(&block);
}

void renew(Block& block, size_t size) {
  block = Block{.address = block.address, .size = size, .birth = tick()};
}

void* born(void* address, size_t size) {
  if (address) {
    auto lock = lock_blocks();
    Block& block = table.insert(address);
    renew(block, size);
    if (could_be_geom_or_data(size)) note_newcomer(block);
  }
  return address;
}

void died(void* address, bool from_new) {
  auto lock = lock_blocks();
  Block& block = table.insert(address);
  block.alive = false;
  block.from_new = from_new;
  if (block.pins == 0) release(block);
}

}  // namespace

Block::Assets& Block::own_assets() {
  if (!assets) assets = std::make_unique<Assets>();
  return *assets;
}

void* Block::keep_copy(size_t buffer, std::span<const std::byte> contents) {
  auto& copies = own_assets().copies;
  if (copies.size() <= buffer) copies.resize(buffer + 1);
  copies[buffer].assign(contents.begin(), contents.end());
  return copies[buffer].data();
}

std::unique_lock<std::recursive_mutex> lock_blocks() { return std::unique_lock(*mutex); }

uint64_t tick() { return ++clock; }

Block* find_block(const void* address) { return table.find(address); }

void prefetch_lookup(const void* address) { table.prefetch(address); }

Block& block_of(const void* address) { return table.insert(const_cast<void*>(address)); }

void unpin(Block& block) {
  if (--block.pins == 0 && !block.alive) release(block);
}

void forget_deaths() {
  for (Block& block : table.blocks()) {
    if (!block.alive && block.pins == 0) renew(block, 0);
  }
}

const std::deque<Block>& all_blocks() { return table.blocks(); }

bool any_unmarked_since(uint64_t time, uint64_t mark) {
  for (auto each = newcomers.rbegin(); each != newcomers.rend() && each->birth > time; ++each) {
    if (each->alive() && !each->block->retired && each->block->mark != mark) return true;
  }
  return false;
}

void* on_allocate(size_t size) { return born(std::malloc(size), size); }

void on_free(void* address, size_t) { died(address, false); }

void* on_new(size_t size) {
  void* address = ::operator new(size);
  return size == sizeof(HeightfieldData) ? born(address, size) : address;
}

void on_delete(void* address, size_t size) {
  if (address && size == sizeof(HeightfieldData)) {
    died(address, true);
  } else {
    ::operator delete(address);
  }
}

}  // namespace simsnap::ode

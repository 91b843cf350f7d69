#include "memory.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>

namespace simsnap::box2d {
namespace {

template <class T>
const T* at(const std::vector<T>& items, size_t index) {
  return index < items.size() ? &items[index] : nullptr;
}

// Links all of a chunk's blocks in, as the allocator would, and gives the list's new end.
FreeBlock** append_blocks(FreeBlock** end, const Chunk& chunk) {
  for (size_t offset = 0; offset + chunk.block_size <= chunk_size; offset += chunk.block_size) {
    *end = reinterpret_cast<FreeBlock*>(chunk.blocks + offset);
    end = &(*end)->next;
  }
  *end = nullptr;
  return end;
}

void* reallocate(void* memory, size_t size) {
  engine.heap_free(memory);
  return engine.heap_allocate(size);
}

}  // namespace

Memory::Range Memory::Range::copy(const void* source, size_t size, const Range* previous) {
  if (size == 0) return {};
  static const std::shared_ptr<const Image> none;
  auto image = Image::copy_changes(source, size, previous ? previous->image : none);
  return {reinterpret_cast<uintptr_t>(source), std::move(image)};
}

void Memory::Range::write(void* destination) const {
  if (image) image->read(0, image->size(), destination);
}

Memory::Memory(const EngineWorld& world, std::shared_ptr<const Census> parts,
               const Memory* previous)
    : header(world.header), census(std::move(parts)) {
  const BlockAllocator& allocator = world.allocator;
  std::ranges::copy(allocator.free_lists, free_lists_);
  chunks_.reserve(allocator.chunk_count);
  for (int32_t i = 0; i < allocator.chunk_count; ++i) {
    const Range* before = previous ? at(previous->chunks_, i) : nullptr;
    chunks_.push_back(Range::copy(allocator.chunks[i].blocks, chunk_size, before));
  }
  nodes_ = Range::copy(header.nodes, header.node_capacity * sizeof(TreeNode),
                       previous ? &previous->nodes_ : nullptr);
  moves_ = Range::copy(header.moves.items, header.moves.count * sizeof(int32_t), nullptr);
  for (const Fixture* chain : census->chains) {
    const Chain* before = previous ? at(previous->chains_, chains_.size()) : nullptr;
    chains_.push_back({Range::copy(chain->shape->as_chain.vertices, chain->shape->vertices_size(),
                                   before ? &before->vertices : nullptr),
                       Range::copy(chain->proxies, chain->heap_proxies_size(),
                                   before ? &before->proxies : nullptr)});
  }
}

void Memory::restore(EngineWorld& world, const Census& present) const {
  for (const Fixture* chain : present.chains) {
    if (chain->heap_proxies_size()) engine.heap_free(chain->proxies);
    engine.heap_free(chain->shape->as_chain.vertices);
  }
  restore_chunks(world.allocator);
  restore_header(world.header);
  restore_chains(world.header.nodes);
}

void Memory::restore_chunks(BlockAllocator& allocator) const {
  for (size_t i = 0; i < chunks_.size(); ++i) chunks_[i].write(allocator.chunks[i].blocks);
  std::ranges::copy(free_lists_, allocator.free_lists);
  // Younger chunks go to the ends of the lists, so that blocks are handed out in the old order.
  FreeBlock** ends[size_classes] = {};
  for (int32_t i = chunks_.size(); i < allocator.chunk_count; ++i) {
    const Chunk& chunk = allocator.chunks[i];
    size_t size_class = std::ranges::find(block_sizes, chunk.block_size) - block_sizes;
    FreeBlock**& end = ends[size_class];
    if (!end) end = &allocator.free_lists[size_class];
    while (*end) end = &(*end)->next;
    end = append_blocks(end, chunk);
  }
}

void Memory::restore_header(Header& live) const {
  Header next = header;
  next.nodes = live.nodes;
  if (live.node_capacity != header.node_capacity) {
    next.nodes = static_cast<TreeNode*>(reallocate(live.nodes, nodes_.image->size()));
  }
  if (live.moves.capacity >= header.moves.count) {
    next.moves = {live.moves.items, live.moves.capacity, header.moves.count};
  } else {
    next.moves.items = reallocate(live.moves.items, header.moves.capacity * sizeof(int32_t));
  }
  next.pairs = live.pairs;
  next.debug_draw = live.debug_draw;
  live = next;
  nodes_.write(live.nodes);
  moves_.write(live.moves.items);
}

void Memory::restore_chains(TreeNode* nodes) const {
  auto revive = [](const Range& range) {
    void* array = engine.heap_allocate(range.image->size());
    range.write(array);
    return array;
  };
  for (size_t i = 0; i < chains_.size(); ++i) {
    Fixture& chain = *census->chains[i];
    chain.shape->as_chain.vertices = static_cast<Vector*>(revive(chains_[i].vertices));
    if (!chains_[i].proxies.image) continue;
    chain.proxies = static_cast<FixtureProxy*>(revive(chains_[i].proxies));
    for (FixtureProxy& proxy : std::span(chain.proxies, chain.proxy_count)) {
      nodes[proxy.node].proxy = &proxy;
    }
  }
}

void Memory::read(const void* pointer, size_t size, void* destination) const {
  auto address = reinterpret_cast<uintptr_t>(pointer);
  if (index_.empty()) {
    index_ = {&nodes_, &moves_};
    for (const Range& chunk : chunks_) index_.push_back(&chunk);
    for (const Chain& chain : chains_)
      index_.insert(index_.end(), {&chain.vertices, &chain.proxies});
    std::erase_if(index_, [](const Range* range) { return !range->image; });
    std::ranges::sort(index_, {}, &Range::address);
  }
  auto after = std::ranges::upper_bound(index_, address, {}, &Range::address);
  if (after == index_.begin()) throw std::out_of_range("an address outside the world");
  const Range& range = **--after;
  range.image->read(address - range.address, size, destination);
}

}  // namespace simsnap::box2d

#include "data.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <stdexcept>

namespace simsnap::mujoco {
namespace {

constexpr size_t kMostIslands = 64;
using Count = uint16_t;

template <typename T>
T read(const char* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

void fill(std::span<char> part, const char* source) {
  std::copy_n(source, part.size(), part.data());
}

size_t rows_in(const DataState& state) { return state[DataState::Counts].size() / sizeof(Count); }

size_t count_in(const DataState& state, size_t island) {
  return read<Count>(state[DataState::Counts].data() + island * sizeof(Count));
}

}  // namespace

DataState::DataState(const std::array<size_t, kParts>& sizes) {
  std::partial_sum(sizes.begin(), sizes.end(), ends_.begin());
  bytes_ = recycled<char>(ends_.back());
}

// Each row of statistics that is looked at costs a cache miss, and an island needs a tree.
DataCopier::DataCopier(const DataLayout& layout, uintptr_t address, size_t buffer_size,
                       size_t arena_size, size_t trees)
    : DataLayout(layout),
      data_(reinterpret_cast<char*>(address)),
      buffer_size_(buffer_size),
      arena_size_(arena_size),
      rows_(std::clamp<size_t>(trees, 1, islands)) {
  if (islands > kMostIslands || iterations > UINT16_MAX) {
    throw std::length_error("MuJoCo's table of solver statistics is larger than expected");
  }
}

// The table is 160 KB of zeros but for the start of each row, where earlier and longer solves
// leave entries after the last one's. A single entry may be all zeros, so look at several.
size_t DataCopier::used_entries(size_t island) const {
  constexpr size_t lookahead = 3;
  int last_solve = read<int>(data_ + solver_niter + island * sizeof(int));
  size_t used = std::min<size_t>(std::max(last_solve, 0), iterations);
  for (size_t next = used; next < std::min(used + lookahead, iterations); ++next) {
    const char* start = row(island) + next * entry;
    uint64_t bits = 0;
    for (size_t word = 0; word < entry; word += sizeof bits) bits |= read<uint64_t>(start + word);
    if (bits) used = next + 1;
  }
  return used;
}

DataState DataCopier::save() const {
  Count used[kMostIslands];
  size_t total = 0;
  for (size_t island = 0; island < rows_; ++island) {
    total += used[island] = Count(used_entries(island));
  }
  DataState state({size - solver_size(), rows_ * sizeof(Count), total * entry, buffer_size_,
                   read<size_t>(data_ + parena)});

  fill(state[DataState::Header].first(solver), data_);
  fill(state[DataState::Header].subspan(solver), row(islands));
  fill(state[DataState::Counts], reinterpret_cast<const char*>(used));
  char* next = state[DataState::Statistics].data();
  for (size_t island = 0; island < rows_; ++island) {
    next = std::copy_n(row(island), used[island] * entry, next);
  }
  fill(state[DataState::Buffer], read<char*>(data_ + buffer));
  fill(state[DataState::Arena], read<char*>(data_ + arena));
  return state;
}

bool DataCopier::fits(const DataState& state) const {
  size_t total = 0;
  for (size_t island = 0; island < rows_in(state); ++island) {
    size_t used = count_in(state, island);
    if (used > iterations) return false;
    total += used;
  }
  return state[DataState::Header].size() == size - solver_size() &&
         rows_in(state) <= islands &&
         state[DataState::Statistics].size() == total * entry &&
         state[DataState::Buffer].size() == buffer_size_ &&
         state[DataState::Arena].size() <= arena_size_;
}

void DataCopier::move_pointers(uintptr_t saved_arena) const {
  uintptr_t shift = read<uintptr_t>(data_ + arena) - saved_arena;
  if (!shift) return;
  for (size_t offset : into_arena) {
    uintptr_t address = read<uintptr_t>(data_ + offset);
    if (address) address += shift;
    std::memcpy(data_ + offset, &address, sizeof address);
  }
}

void DataCopier::restore(const DataState& state) const {
  if (!fits(state)) throw std::length_error("the saved state is of another MjData");

  const char* next = state[DataState::Statistics].data();
  for (size_t island = 0; island < rows_in(state); ++island) {
    size_t used = count_in(state, island), stale = used_entries(island);
    if (stale > used) std::memset(row(island), 0, stale * entry);
    std::copy_n(next, used * entry, row(island));
    next += used * entry;
  }
  const char* header = state[DataState::Header].data();
  for (auto [offset, length] : written) {
    std::memcpy(data_ + offset, header + in_header(offset), length);
  }
  move_pointers(read<uintptr_t>(header + in_header(arena)));
  // The plugins' own objects stay those that are alive now.
  auto* plugins = read<uintptr_t*>(data_ + plugin_data);
  std::vector<uintptr_t> alive(plugins, plugins + read<int>(data_ + nplugin));
  std::ranges::copy(state[DataState::Buffer], read<char*>(data_ + buffer));
  std::ranges::copy(alive, plugins);
  std::ranges::copy(state[DataState::Arena], read<char*>(data_ + arena));
}

}  // namespace simsnap::mujoco

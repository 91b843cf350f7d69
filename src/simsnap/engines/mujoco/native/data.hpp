// Copies an mjData. Offsets come from layout.py, so no MuJoCo header is needed.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "recycling.hpp"

namespace simsnap::mujoco {

// Five runs of bytes in one recycled buffer.
class DataState {
 public:
  enum Part {
    Header,      // the struct without its solver statistics
    Counts,      // how many of those each island uses, in 16 bits
    Statistics,  // the used ones
    Buffer,
    Arena,  // as far as it is used
    kParts,
  };

  // The contents are left unfilled.
  explicit DataState(const std::array<size_t, kParts>& sizes);

  std::span<char> operator[](size_t part) const {
    return {bytes_.get() + (part ? ends_[part - 1] : 0), bytes_.get() + ends_[part]};
  }

 private:
  std::array<size_t, kParts> ends_;
  Recycled<char> bytes_;
};

struct DataLayout {
  size_t size;                                     // of the struct
  size_t solver, islands, iterations, entry;       // the statistics: offset, shape and item size
  size_t solver_niter, parena, buffer, arena;      // offsets of fields
  size_t nplugin, plugin_data;                     // likewise
  std::vector<std::pair<size_t, size_t>> written;  // offset and size of what a restore writes
  std::vector<size_t> into_arena;                  // offsets of the pointers into the arena
};

class DataCopier : DataLayout {
 public:
  DataCopier(const DataLayout& layout, uintptr_t address, size_t buffer_size, size_t arena_size,
             size_t trees);

  DataState save() const;
  // The state may be of another mjData of an equal model.
  // Throws std::length_error, and changes nothing, if the state does not fit.
  void restore(const DataState& state) const;

 private:
  size_t solver_size() const { return islands * iterations * entry; }
  char* row(size_t island) const { return data_ + solver + island * iterations * entry; }
  size_t used_entries(size_t island) const;
  size_t in_header(size_t offset) const { return offset < solver ? offset : offset - solver_size(); }
  void move_pointers(uintptr_t saved_arena) const;
  bool fits(const DataState& state) const;

  char* data_;
  size_t buffer_size_, arena_size_;
  size_t rows_;  // of the statistics, that can be in use
};

}  // namespace simsnap::mujoco

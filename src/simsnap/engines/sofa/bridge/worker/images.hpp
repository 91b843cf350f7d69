// Copies of all that SOFA can write to: the arena, and its libraries' static and thread variables.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <unordered_map>

#include "open_files.hpp"
#include "region.hpp"
#include "statics.hpp"

namespace simsnap {

class Images {
 public:
  // Call once the scene is loaded, with its plugins and files.
  void start();

  // False once the scene has state that memory does not hold: a thread, a new file or library,
  // or the generator of `drand48`.
  // `ignored` is a descriptor that the worker holds for the moment.
  bool complete(int ignored = -1) const;
  int64_t save();
  void restore(int64_t id);
  void drop(int64_t id) { saved_.erase(id); }
  void enter_fork();

 private:
  struct Saved {
    std::shared_ptr<const Image> heap;
    Statics::Saved statics;
    OpenFiles::Positions positions;
  };

  // Over all of the arena, however it has grown.
  Region& heap();

  // Members are built in this order, so that the descriptors of `heap_` count as the worker's.
  std::optional<Region> heap_;
  size_t heap_size_ = 0;
  std::shared_ptr<const Image> empty_ = heap().save(0);
  OpenFiles files_;
  Statics statics_;
  uint64_t libraries_ = 0;
  bool forked_ = false;
  std::unordered_map<int64_t, Saved> saved_;
  int64_t last_id_ = 0;
};

}  // namespace simsnap

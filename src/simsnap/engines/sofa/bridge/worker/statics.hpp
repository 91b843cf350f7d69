// The static and thread variables of SOFA's libraries.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "region.hpp"

struct dl_phdr_info;

namespace simsnap {

// Steps hardly write to these, but comparing them all costs as much as a small scene's heap. So
// each library's are sealed against writes, and one count of page faults clears them together.
class Statics {
 public:
  using Saved = std::vector<std::shared_ptr<const Image>>;

  // Call once all libraries are loaded.
  void find();
  Saved save();
  void restore(const Saved& saved);
  // A fork inherits no seal.
  void enter_fork();

 private:
  struct Part {
    Part(uintptr_t begin, uintptr_t end) : region(reinterpret_cast<void*>(begin), end - begin) {}

    Region region;
    std::shared_ptr<const Image> held;
    std::optional<WriteWatch> seal;
    bool sealed = false;  // Then the memory equals `held`.
  };

  void add(const dl_phdr_info& library);
  void find_broken_seals();
  void renew_seals();

  std::deque<Part> parts_;
  long faults_ = -1;
  unsigned uses_ = 0;
};

}  // namespace simsnap

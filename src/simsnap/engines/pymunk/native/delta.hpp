// An array of 32-bit words, kept as its difference from an earlier one.
//
// `Image` shares what stays at the same offset. A space's tables move instead: the ring of contact
// buffers turns with each step, and rows shift whenever a body falls asleep.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace munk {

class Delta {
 public:
  // Shares the base of `previous`, which may be null, unless a new base pays.
  Delta(std::span<const uint32_t> words, const Delta* previous);

  size_t size() const { return size_; }
  void read(uint32_t* out) const;

 private:
  std::shared_ptr<const std::vector<uint32_t>> base_;
  // For each run: how many new words follow, those words, then where in the base to go on and for
  // how many words. Empty if the array equals the base.
  std::vector<uint32_t> edits_;
  // How many arrays have used this base so far, and how many words they took in all.
  size_t size_, users_ = 1, spent_;
};

}  // namespace munk

#include "tape.hpp"

#include <utility>

namespace simsnap::bullet {
namespace {

// Each snapshot copies the tail.
constexpr size_t longest_tail = 4096;

}  // namespace

void Tape::append(std::string_view record) {
  if (gap_) return;
  if (size_ + record.size() > limit) {
    return give_up("its journal outgrew SIMSNAP_PYBULLET_JOURNAL_MB");
  }
  size_ += record.size();
  tail_ += record;
  if (tail_.size() < longest_tail) return;
  sealed_.push(tail_);
  tail_.clear();
}

void Tape::give_up(const char* reason) {
  gap_ = reason;
  dropped_ += std::exchange(size_, 0);
  sealed_ = {};
  tail_.clear();
}

std::string Tape::bytes() const {
  std::string all;
  all.reserve(size_);
  for (const std::string* part : sealed_.items()) all += *part;
  return std::move(all) + tail_;
}

}  // namespace simsnap::bullet

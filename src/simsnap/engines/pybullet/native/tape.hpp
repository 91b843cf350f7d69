// Records one after another, up to a limit. Copies share nearly all.
#pragma once

#include <string>
#include <string_view>

#include "chain.hpp"

namespace simsnap::bullet {

class Tape {
 public:
  // Past this many bytes, a tape is given up until its next restart.
  static inline size_t limit = 0;

  void append(std::string_view record);
  void restart() { give_up(nullptr); }
  // From here on the records are not complete. `reason` must be a literal.
  void give_up(const char* reason);

  const char* gap() const { return gap_; }
  std::string bytes() const;
  // A mark counts the bytes before the last restart too.
  size_t mark() const { return dropped_ + size_; }
  size_t position_of(size_t mark) const { return mark - std::min(mark, dropped_); }

 private:
  Chain<std::string> sealed_;
  std::string tail_;
  size_t size_ = 0, dropped_ = 0;
  const char* gap_ = nullptr;
};

}  // namespace simsnap::bullet

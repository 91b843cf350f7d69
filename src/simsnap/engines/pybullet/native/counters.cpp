#include "counters.hpp"

#include "globals.hpp"

namespace simsnap::bullet {

// Never destroyed: PyBullet disconnects its clients at exit.
SharedCounters& SharedCounters::of_process() {
  static auto& counters = *new SharedCounters;
  return counters;
}

SharedCounters& SharedCounters::installed() {
  static auto& counters = *new SharedCounters(of_process());
  return counters;
}

void SharedCounters::install() const {
  if (*this == installed()) return;
  *installed().kept_ = read_counters();
  write_counters(*kept_);
  installed() = *this;
}

Counters SharedCounters::get() const { return *this == installed() ? read_counters() : *kept_; }

void SharedCounters::set(const Counters& counters) const {
  *kept_ = counters;
  if (*this == installed()) write_counters(counters);
}

}  // namespace simsnap::bullet

// Sequences that PyBullet keeps once per process, so that its connections draw on them in turn.
#pragma once

#include <cstdint>
#include <memory>

namespace simsnap::bullet {

struct Counters {
  // Numbers the links and joints that an MJCF file leaves without a name.
  int names = 0;
  // Shuffles the contacts between deformable bodies. Only the low 32 bits are used.
  uint64_t contact_order = 243703;

  bool operator==(const Counters&) const = default;
};

// One set of them, which copies of this object share. There is a single set until a restore, which
// must not rewind the connections that it is not about.
class SharedCounters {
 public:
  // The set that new, GUI and remote connections draw on.
  static SharedCounters& of_process();

  explicit SharedCounters(Counters first = {}) : kept_(std::make_shared<Counters>(first)) {}

  // Makes the engine draw on this set.
  void install() const;
  Counters get() const;
  void set(const Counters& counters) const;

  bool operator==(const SharedCounters&) const = default;

 private:
  static SharedCounters& installed();

  std::shared_ptr<Counters> kept_;  // Out of date while it is installed.
};

}  // namespace simsnap::bullet

// What startStateLogging opens. A log is no state of the simulation: it lives outside the heap, is
// in no snapshot, and goes on through a restore.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace simsnap::bullet {

// The server's members that lead to its logs.
class Logs {
 public:
  // Where a client's data has the pointer to its server.
  static inline size_t server_offset = 0;

  // Whether a log of this type can be kept so. The others point at a body, or drive the world.
  static bool can_keep(long type);

  // Takes the logs from the server behind `client`, if it may have any.
  void detach(void* client);
  // Hands them to whichever server and world are behind `client` now.
  void attach(void* client) {
    if (server_) put_back(client);
  }

  bool ever_started = false;

 private:
  void put_back(void* client);

  std::byte* server_ = nullptr;  // Null while the logs are attached.
  void* world_ = nullptr;
  std::vector<std::byte> members_;
};

// The log of profile timings is process-wide, and grows during any connection's call. While it
// runs, this keeps its buffers and the names in it out of the heaps.
void keep_timings_outside();

}  // namespace simsnap::bullet

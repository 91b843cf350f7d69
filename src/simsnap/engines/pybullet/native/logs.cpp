#include "logs.hpp"

#include <malloc.h>

#include <algorithm>
#include <set>
#include <span>
#include <string>

#include "allocation.hpp"
#include "globals.hpp"

namespace simsnap::bullet {
namespace {

// In PhysicsServerCommandProcessorInternalData.
constexpr size_t command_log = 3280, world = 4296, loggers = 4488, timing_file_name = 4528;
// In btAlignedObjectArray.
constexpr size_t array_size = 4, array_capacity = 8, array_data = 16;
constexpr long minitaur_log = 0, replay_of_commands = 8;

template <class T>
T& at(void* object, size_t offset) {
  return *reinterpret_cast<T*>(static_cast<std::byte*>(object) + offset);
}

std::byte* server_behind(void* client) {
  return at<std::byte*>(at<void*>(at<void*>(client, 8), Logs::server_offset), 8);
}

// The log of commands with its id, and from the array of loggers to the timings' file name.
std::array<std::span<std::byte>, 2> members_of(std::byte* server) {
  return {{{server + command_log, 12},
           {server + loggers, timing_file_name + string_size() - loggers}}};
}

// One instance for each of Bullet's two profilers.
template <int profiler>
struct Timings {
  static inline ProfileZones replaced;

  static void enter(const char* name) {
    static auto& names = *new std::set<std::string>;
    Routed to_system({routing.heap});
    if (routing.heap && routing.heap->contains(name)) name = names.emplace(name).first->c_str();
    replaced.enter(name);
  }

  static void leave() {
    Routed to_system({routing.heap});
    replaced.leave();
  }

  static void wrap() {
    ProfileZones found = profile_zones(profiler);
    if (found.enter == enter) return;
    replaced = found;
    set_profile_zones(profiler, {enter, leave});
  }
};

}  // namespace

bool Logs::can_keep(long type) { return type != minitaur_log && type != replay_of_commands; }

void Logs::detach(void* client) {
  if (!ever_started || server_) return;
  std::byte* server = server_behind(client);
  members_.clear();
  for (auto span : members_of(server)) members_.insert(members_.end(), span.begin(), span.end());
  server_ = server;
  world_ = at<void*>(server, world);
  at<void*>(server, command_log) = at<void*>(server, loggers + array_data) = nullptr;
  at<int>(server, loggers + array_size) = at<int>(server, loggers + array_capacity) = 0;
}

void Logs::put_back(void* client) {
  std::byte* server = server_behind(client);
  const std::byte* next = members_.data();
  for (auto span : members_of(server)) {
    std::copy_n(next, span.size(), span.data());
    next += span.size();
  }
  // A short string points into itself.
  auto& text = at<std::byte*>(server, timing_file_name);
  if (uintptr_t(text - server_) - timing_file_name < string_size()) text = server + (text - server_);
  for (int i = 0; i < at<int>(server, loggers + array_size); ++i) {
    auto** logger = at<void***>(server, loggers + array_data)[i];
    std::replace(logger, logger + malloc_usable_size(logger) / sizeof(void*), world_,
                 at<void*>(server, world));
  }
  server_ = nullptr;
}

void keep_timings_outside() {
  if (!has_profiled()) return;
  Timings<0>::wrap();
  Timings<1>::wrap();
}

}  // namespace simsnap::bullet

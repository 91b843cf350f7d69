// Redirects calls that reach their target without an import slot.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "arena.hpp"
#include "symbols.hpp"

namespace simsnap::bullet {
namespace {

#ifdef __x86_64__
constexpr bool knows_instructions = true;
#else
constexpr bool knows_instructions = false;
#endif

// A call or jump ends with the distance from its own end to its target.
using Distance = int32_t;

// `jmp *0(%rip)`, followed by where to.
struct [[gnu::packed]] Jump {
  unsigned char code[6] = {0xff, 0x25};
  void* target;
};

bool is_of_python_module(std::string_view function) {
  return function.starts_with("pybullet_") || function.starts_with("getPhysicsClient") ||
         function.starts_with("b3pybulletExitFunc");
}

// Where `function` has the distance of a call, a jump or a conditional jump to `target`.
void find_calls(const Symbol& function, void* target, std::vector<unsigned char*>& found) {
  auto* code = static_cast<unsigned char*>(function.address);
  for (auto* at = code + 1; at + sizeof(Distance) <= code + function.size; ++at) {
    if (at[-1] != 0xe8 && at[-1] != 0xe9 && (at[-2] != 0x0f || at[-1] >> 4 != 8)) continue;
    Distance distance;
    std::memcpy(&distance, at, sizeof distance);
    if (at + sizeof distance + distance == target) found.push_back(at);
  }
}

// A call reaches 2 GB, and simsnap's own code may be further away.
std::byte* map_page_near(uintptr_t address, size_t page) {
  for (uintptr_t away = 1 << 20; away < 7u << 28; away += 1 << 20) {
    for (uintptr_t tried : {address - away, address + away}) {
      if (std::byte* memory = map_at(tried, page)) return memory;
    }
  }
  throw std::runtime_error("no memory is free near its library");
}

void protect(void* address, size_t size, int protection) {
  if (mprotect(address, size, protection) != 0) {
    throw std::runtime_error("the system forbids redirecting the calls in its library");
  }
}

}  // namespace

void redirect_direct_calls(std::span<const Detour> detours) {
  std::vector<std::vector<unsigned char*>> calls(detours.size());
  each_symbol([&](const Symbol& symbol) {
    if (!knows_instructions || symbol.is_variable || !is_of_python_module(symbol.name)) return;
    for (size_t i = 0; i < detours.size(); ++i) {
      find_calls(symbol, engine->find(detours[i].name), calls[i]);
    }
  });
  uintptr_t low = UINTPTR_MAX, high = 0, page = sysconf(_SC_PAGESIZE);
  for (size_t i = 0; i < detours.size(); ++i) {
    if (calls[i].empty()) {
      throw std::runtime_error(std::string("its calls of ") + detours[i].name + " were not found");
    }
    auto [first, last] = std::ranges::minmax(calls[i]);
    low = std::min(low, reinterpret_cast<uintptr_t>(first) / page * page);
    high = std::max(high, reinterpret_cast<uintptr_t>(last) + sizeof(Distance));
  }
  auto* jumps = reinterpret_cast<Jump*>(map_page_near(low, page));
  for (size_t i = 0; i < detours.size(); ++i) jumps[i] = {.target = detours[i].replacement};
  protect(jumps, page, PROT_READ | PROT_EXEC);
  // It stays executable, since a GUI's thread may be running on these pages.
  protect(reinterpret_cast<void*>(low), high - low, PROT_READ | PROT_WRITE | PROT_EXEC);
  for (size_t i = 0; i < detours.size(); ++i) {
    for (unsigned char* at : calls[i]) {
      auto distance = Distance(reinterpret_cast<unsigned char*>(jumps + i) - at - sizeof(Distance));
      std::memcpy(at, &distance, sizeof distance);
    }
  }
  protect(reinterpret_cast<void*>(low), high - low, PROT_READ | PROT_EXEC);
}

}  // namespace simsnap::bullet

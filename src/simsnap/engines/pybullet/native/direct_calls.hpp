// Debian's and Ubuntu's Python link extensions with -Bsymbolic-functions. PyBullet's Python
// functions then call its C interface directly, with no import slot between to redirect.
#pragma once

#include <span>
#include <string>

namespace simsnap::bullet {

struct Detour {
  const char* name;
  void* replacement;
};

// Points those call instructions at the replacements, in memory only. Throws std::runtime_error.
void redirect_direct_calls(std::span<const Detour> detours);

}  // namespace simsnap::bullet

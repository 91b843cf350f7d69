// PyBullet exports only its C interface. Its other names are in the library's symbol table.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "got_patch.hpp"

namespace simsnap::bullet {

// PyBullet's library and its file. Set before anything else runs.
inline std::optional<Library> engine;
inline std::string engine_path;

struct Symbol {
  const char* name;
  void* address;
  size_t size;
  bool is_variable;
};

// Visits the functions and variables that the library defines. Throws std::runtime_error.
void each_symbol(const std::function<void(const Symbol&)>& visit);

// Debian's and Ubuntu's Python link extensions with -Bsymbolic-functions. PyBullet's Python
// functions then call its C interface directly, with no import slot between to redirect.
struct Detour {
  const char* name;
  void* replacement;
};

// Points those call instructions at the replacements, in memory only. Throws std::runtime_error.
void redirect_direct_calls(std::span<const Detour> detours);

}  // namespace simsnap::bullet

// PyBullet exports only its C interface. Its other names are in the library's symbol table.
#pragma once

#include <functional>
#include <string>

#include "got_patch.hpp"

namespace simsnap::bullet {

struct Symbol {
  const char* name;
  void* address;
  size_t size;
  bool is_variable;
};

// Visits the functions and variables that the library defines. Throws std::runtime_error.
void each_symbol(const Library& engine, const std::string& path,
                 const std::function<void(const Symbol&)>& visit);

}  // namespace simsnap::bullet

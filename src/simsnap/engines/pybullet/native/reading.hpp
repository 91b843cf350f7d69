// Watches the files that PyBullet opens: notes them during a run, and serves them in a replay.
#pragma once

#include <map>
#include <set>
#include <string>

#include "imports.hpp"
#include "journal.hpp"

namespace simsnap::bullet {

// The only files that a replay can open. Null contents are of a file that was not found again.
struct Shelf {
  std::map<std::string, Contents> files;
  std::string first_missing;
};

// What happens to the files of one call. With neither set, nothing does.
struct Reading {
  Journal* journal = nullptr;
  Shelf* shelf = nullptr;
  std::set<std::string> noted;
};

extern constinit thread_local Reading* reading;

void redirect_reading(const Library& engine);

}  // namespace simsnap::bullet

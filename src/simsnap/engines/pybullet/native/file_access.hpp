// Watches the files that PyBullet opens: notes them during a run, and serves them in a replay.
#pragma once

#include <map>
#include <set>
#include <string>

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
  // Tells the journal's connection from all others, closed ones too.
  uint64_t reader = 0;
  int meshes_before = 0;
  std::set<std::string> noted;
  // What stands in for the next file that is opened.
  Contents next_file;
};

extern constinit thread_local Reading* reading;

// PyBullet parses a visual or concave mesh once per process: a later connection gets the first
// contents even if the file has changed. Here each connection has a cache of its own, which is
// given those contents when it opens such a file. `share_cached_meshes` follows a call that loads.
void share_cached_meshes(const Reading& call);
void forget_cached_meshes();

void redirect_reading();

}  // namespace simsnap::bullet

// The calls that changed a connection, and the files that they read. Copies share nearly all.
#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "chain.hpp"
#include "globals.hpp"
#include "tape.hpp"

namespace simsnap::bullet {

using Contents = std::shared_ptr<const std::string>;

struct FileRead {
  size_t position, building_position;  // Of the call that read it.
  std::string path;
  Contents contents;
};

class Journal {
 public:
  // Rendering changes no physics, but its options last. Only the latest call with each set of
  // arguments is kept.
  void note_rendering(uint32_t argument_set, std::string record);
  void note_file(const std::string& path, Contents contents);
  // For a file that was read before the tapes began.
  void note_file_read_earlier(const std::string& path, Contents contents);
  // Drops the calls so far. Their files stay if `keep_files`, as PyBullet's cache still has them.
  void restart(bool keep_files);

  std::string rendering() const;
  std::vector<FileRead> files() const;
  // As it was read last, or null.
  Contents contents_of(const std::string& path) const;

  Tape calls;
  // Only the calls that build the world; fields stand for all the others.
  Tape building;
  // What the last record of settings says.
  Settings settings;
  // As repeating `calls` leaves them. Other connections move the real ones too.
  Counters counters;
  // The tapes start in a world that was built before simsnap was imported.
  bool starts_midway = false;
  // Something outlasts resetSimulation that a restart would not carry over.
  bool spans_resets = false;
  // Whether the connection keeps each file that it has read. The setting is about meshes only.
  bool caches_files = true;
  // With soft bodies, queries build trees that later steps use.
  bool has_soft_bodies = false;

 private:
  using Renderings = std::vector<std::pair<uint32_t, std::string>>;

  Chain<FileRead> files_;  // With marks for positions.
  std::shared_ptr<const Renderings> renderings_;
};

}  // namespace simsnap::bullet

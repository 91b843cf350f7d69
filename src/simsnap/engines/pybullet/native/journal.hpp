// The calls that changed a connection, and the files that they read. Copies share nearly all.
#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "chain.hpp"
#include "globals.hpp"

namespace simsnap::bullet {

// Records one after another, up to a limit.
class Tape {
 public:
  // Past this many bytes, a tape is given up until its next restart.
  static inline size_t limit = 0;

  void append(std::string_view record);
  void restart() { give_up(nullptr); }
  // From here on the records are not complete. `reason` must be a literal.
  void give_up(const char* reason);

  const char* gap() const { return gap_; }
  std::string bytes() const;
  // Only copies of a tape have the same version, until one of them changes.
  uint64_t version() const { return version_; }
  void change_version() { version_ = ++versions_; }
  // A mark counts the bytes before the last restart too.
  size_t mark() const { return dropped_ + size_; }
  size_t position_of(size_t mark) const { return mark - std::min(mark, dropped_); }

 private:
  Chain<std::string> sealed_;
  std::string tail_;
  size_t size_ = 0, dropped_ = 0;
  const char* gap_ = nullptr;
  uint64_t version_ = 0;
  static inline uint64_t versions_ = 0;
};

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
  // Only the calls that build the world; fields stand for all the others. Its version covers the
  // files too.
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

// The calls that changed a connection, and the files that they read. Copies share nearly all.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "chain.hpp"
#include "globals.hpp"

namespace simsnap::bullet {

using Contents = std::shared_ptr<const std::string>;

struct FileRead {
  size_t position, outline_position;  // Of the call that read it.
  std::string path;
  Contents contents;
};

class Journal {
 public:
  // Past this many bytes, a journal is given up until its next restart.
  static inline size_t limit = 0;

  void append(std::string_view record);
  // The outline has only the calls that build the world; fields stand for all the others.
  void append_to_outline(std::string_view record);
  // Rendering changes no physics, but its options last. Only the latest call with each set of
  // arguments is kept.
  void note_rendering(uint32_t argument_set, std::string record);
  void note_file(const std::string& path, Contents contents);
  // Drops the calls so far. Their files stay if `keep_files`, as PyBullet's cache still has them.
  void restart(bool keep_files);
  // From here on the calls cannot be repeated. `reason` must be a literal.
  void give_up(const char* reason);
  void give_up_outline(const char* reason);

  const char* gap() const { return gap_; }
  const char* outline_gap() const { return outline_gap_; }
  size_t size() const { return size_; }
  std::string calls() const;
  std::string outline() const;
  std::string rendering() const;
  std::vector<FileRead> files() const;

  // What the last record of settings says.
  Settings settings;
  // Something outlasts resetSimulation that a restart would not carry over.
  bool spans_resets = false;
  // Whether the connection keeps each file that it has read. The setting is about meshes only.
  bool caches_files = true;
  // With soft bodies, queries build trees that later steps use.
  bool has_soft_bodies = false;

 private:
  using Renderings = std::vector<std::pair<uint32_t, std::string>>;

  Chain<std::string> sealed_;
  std::string tail_;
  size_t size_ = 0;
  size_t dropped_ = 0;  // Bytes before the last restart, which positions in `files_` count.
  Chain<std::string> outline_;
  size_t outline_size_ = 0, outline_dropped_ = 0;
  Chain<FileRead> files_;
  std::shared_ptr<const Renderings> renderings_;
  const char* gap_ = nullptr;
  const char* outline_gap_ = nullptr;
};

}  // namespace simsnap::bullet

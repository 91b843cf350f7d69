#include "journal.hpp"

namespace simsnap::bullet {
namespace {

// Each snapshot copies the tail.
constexpr size_t longest_tail = 4096;

constexpr const char* too_long = "its journal outgrew SIMSNAP_PYBULLET_JOURNAL_MB";

}  // namespace

void Journal::append(std::string_view record) {
  if (gap_) return;
  if (size_ + record.size() > limit) return give_up(too_long);
  size_ += record.size();
  tail_ += record;
  if (tail_.size() < longest_tail) return;
  sealed_.push(tail_);
  tail_.clear();
}

void Journal::append_to_outline(std::string_view record) {
  if (outline_gap_) return;
  if (outline_size_ + record.size() > limit) return give_up_outline(too_long);
  outline_size_ += record.size();
  outline_.push(std::string(record));
}

void Journal::note_rendering(uint32_t argument_set, std::string record) {
  Renderings kept = renderings_ ? *renderings_ : Renderings();
  std::erase_if(kept, [&](const auto& each) { return each.first == argument_set; });
  kept.emplace_back(argument_set, std::move(record));
  renderings_ = std::make_shared<Renderings>(std::move(kept));
}

void Journal::note_file(const std::string& path, Contents contents) {
  const FileRead* known = files_.find([&](const FileRead& each) { return each.path == path; });
  if (known && known->contents && contents && *known->contents == *contents) return;
  files_.push({dropped_ + size_, outline_dropped_ + outline_size_, path, std::move(contents)});
}

void Journal::restart(bool keep_files) {
  give_up(nullptr);
  give_up_outline(nullptr);
  if (!keep_files) files_ = {};
  settings = {};
  has_soft_bodies = false;
}

void Journal::give_up(const char* reason) {
  gap_ = reason;
  dropped_ += std::exchange(size_, 0);
  sealed_ = {};
  tail_.clear();
}

void Journal::give_up_outline(const char* reason) {
  outline_gap_ = reason;
  outline_dropped_ += std::exchange(outline_size_, 0);
  outline_ = {};
}

std::string Journal::calls() const {
  std::string all;
  all.reserve(size_);
  for (const std::string* part : sealed_.items()) all += *part;
  return std::move(all) + tail_;
}

std::string Journal::outline() const {
  std::string all;
  all.reserve(outline_size_);
  for (const std::string* record : outline_.items()) all += *record;
  return all;
}

std::string Journal::rendering() const {
  std::string all;
  if (renderings_) {
    for (const auto& [argument_set, record] : *renderings_) all += record;
  }
  return all;
}

std::vector<FileRead> Journal::files() const {
  std::vector<FileRead> all;
  for (const FileRead* each : files_.items()) {
    FileRead& file = all.emplace_back(*each);
    file.position -= std::min(file.position, dropped_);
    file.outline_position -= std::min(file.outline_position, outline_dropped_);
  }
  return all;
}

}  // namespace simsnap::bullet

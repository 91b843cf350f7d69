#include "journal.hpp"

namespace simsnap::bullet {

void Journal::note_rendering(uint32_t argument_set, std::string record) {
  Renderings kept = renderings_ ? *renderings_ : Renderings();
  std::erase_if(kept, [&](const auto& each) { return each.first == argument_set; });
  kept.emplace_back(argument_set, std::move(record));
  renderings_ = std::make_shared<Renderings>(std::move(kept));
}

void Journal::note_file(const std::string& path, Contents contents) {
  if (Contents known = contents_of(path); known && contents && *known == *contents) return;
  building.change_version();
  files_.push({calls.mark(), building.mark(), path, std::move(contents)});
}

void Journal::note_file_read_earlier(const std::string& path, Contents contents) {
  building.change_version();
  if (!contents_of(path)) files_.push({0, 0, path, std::move(contents)});
}

Contents Journal::contents_of(const std::string& path) const {
  const FileRead* known = files_.find([&](const FileRead& each) { return each.path == path; });
  return known ? known->contents : nullptr;
}

void Journal::restart(bool keep_files) {
  calls.restart();
  building.restart();
  if (!keep_files) files_ = {};
  settings = {};
  counters = {};
  starts_midway = false;
  has_soft_bodies = false;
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
    file.position = calls.position_of(file.position);
    file.building_position = building.position_of(file.building_position);
  }
  std::ranges::stable_sort(all, {}, [](auto& each) { return each.position + each.building_position; });
  return all;
}

void Tape::append(std::string_view record) {
  constexpr size_t longest_tail = 4096;  // Each snapshot copies the tail.
  change_version();
  if (gap_) return;
  if (size_ + record.size() > limit) {
    return give_up("its journal outgrew SIMSNAP_PYBULLET_JOURNAL_MB");
  }
  size_ += record.size();
  tail_ += record;
  if (tail_.size() < longest_tail) return;
  sealed_.push(tail_);
  tail_.clear();
}

void Tape::give_up(const char* reason) {
  change_version();
  gap_ = reason;
  dropped_ += std::exchange(size_, 0);
  sealed_ = {};
  tail_.clear();
}

std::string Tape::bytes() const {
  std::string all;
  all.reserve(size_);
  for (const std::string* part : sealed_.items()) all += *part;
  return std::move(all) + tail_;
}

}  // namespace simsnap::bullet

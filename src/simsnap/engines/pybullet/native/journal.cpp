#include "journal.hpp"

namespace simsnap::bullet {

void Journal::note_rendering(uint32_t argument_set, std::string record) {
  Renderings kept = renderings_ ? *renderings_ : Renderings();
  std::erase_if(kept, [&](const auto& each) { return each.first == argument_set; });
  kept.emplace_back(argument_set, std::move(record));
  renderings_ = std::make_shared<Renderings>(std::move(kept));
}

void Journal::note_file(const std::string& path, Contents contents) {
  const FileRead* known = files_.find([&](const FileRead& each) { return each.path == path; });
  if (known && known->contents && contents && *known->contents == *contents) return;
  files_.push({calls.mark(), outline.mark(), path, std::move(contents)});
}

void Journal::restart(bool keep_files) {
  calls.restart();
  outline.restart();
  if (!keep_files) files_ = {};
  settings = {};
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
    file.outline_position = outline.position_of(file.outline_position);
  }
  return all;
}

}  // namespace simsnap::bullet

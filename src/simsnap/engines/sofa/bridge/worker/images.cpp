#include "images.hpp"

#include <link.h>
#include <sys/single_threaded.h>

#include <algorithm>

#include "arena.hpp"

extern "C" void* __tls_get_addr(size_t* module_and_offset);

namespace simsnap {
namespace {

int add_variables(dl_phdr_info* library, size_t, void* result) {
  auto& regions = *static_cast<std::deque<Region>*>(result);
  bool is_worker = !*library->dlpi_name;
  if (is_worker || arena::is_system_code(library->dlpi_phdr)) return 0;
  std::span segments(library->dlpi_phdr, library->dlpi_phnum);
  uintptr_t read_only_end = 0;
  for (const auto& segment : segments) {
    if (segment.p_type == PT_GNU_RELRO) read_only_end = segment.p_vaddr + segment.p_memsz;
  }
  for (const auto& segment : segments) {
    if (segment.p_type == PT_TLS) {
      size_t index[] = {library->dlpi_tls_modid, 0};
      regions.emplace_back(__tls_get_addr(index), segment.p_memsz);
    }
    uintptr_t begin = std::max(segment.p_vaddr, read_only_end);
    uintptr_t end = segment.p_vaddr + segment.p_memsz;
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) && begin < end) {
      regions.emplace_back(reinterpret_cast<void*>(library->dlpi_addr + begin), end - begin);
    }
  }
  return 0;
}

uint64_t libraries_loaded() {
  uint64_t count = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void* result) {
        *static_cast<uint64_t*>(result) = library->dlpi_adds;
        return 1;
      },
      &count);
  return count;
}

}  // namespace

Images::Images() : heap_(arena::reserved().data(), arena::reserved().size()) {}

void Images::start() {
  files_.adopt();
  libraries_ = libraries_loaded();
  dl_iterate_phdr(add_variables, &statics_);
}

bool Images::complete(int ignored) const {
  return __libc_single_threaded && libraries_loaded() == libraries_ &&
         (forked_ || files_.unchanged(ignored));
}

int64_t Images::save() {
  Saved saved{heap_.save(arena::used().size()), {}, files_.positions()};
  for (Region& region : statics_) saved.statics.push_back(region.save());
  saved_[++last_id_] = std::move(saved);
  return last_id_;
}

void Images::restore(int64_t id) {
  const Saved& saved = saved_.at(id);
  heap_.restore(saved.heap);
  for (size_t i = 0; i < statics_.size(); ++i) statics_[i].restore(saved.statics[i]);
  files_.seek(saved.positions);
}

void Images::enter_fork() {
  forked_ = true;
  files_.detach();
}

}  // namespace simsnap

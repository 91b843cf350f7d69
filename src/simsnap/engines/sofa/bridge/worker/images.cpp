#include "images.hpp"

#include <link.h>
#include <sys/single_threaded.h>

#include "arena.hpp"

namespace simsnap {
namespace {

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

Region& Images::heap() {
  const arena::Bytes mapped = arena::mapped();
  if (mapped.size() != heap_size_) heap_.emplace(mapped.data(), heap_size_ = mapped.size());
  return *heap_;
}

void Images::start() {
  files_.adopt();
  libraries_ = libraries_loaded();
  statics_.find();
}

bool Images::complete(int ignored) const {
  return __libc_single_threaded && libraries_loaded() == libraries_ &&
         (forked_ || files_.unchanged(ignored));
}

int64_t Images::save() {
  saved_[++last_id_] = {heap().save(arena::used().size()), statics_.save(), files_.positions()};
  return last_id_;
}

void Images::restore(int64_t id) {
  const Saved& saved = saved_.at(id);
  heap().restore(saved.heap);
  statics_.restore(saved.statics);
  files_.seek(saved.positions);
}

void Images::enter_fork() {
  forked_ = true;
  statics_.enter_fork();
  files_.detach();
}

}  // namespace simsnap

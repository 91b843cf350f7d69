#include "images.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/single_threaded.h>

#include <cstdlib>

#include "arena.hpp"

namespace simsnap {
namespace {

bool uses_drand48 = false;

template <class Result>
Result draw(const char* function) {
  uses_drand48 = true;
  return reinterpret_cast<Result (*)()>(dlsym(RTLD_NEXT, function))();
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
  return __libc_single_threaded && !uses_drand48 && libraries_loaded() == libraries_ &&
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

// The state of this generator lies in the C library, which no image holds.
extern "C" double drand48() noexcept { return simsnap::draw<double>("drand48"); }
extern "C" long lrand48() noexcept { return simsnap::draw<long>("lrand48"); }
extern "C" long mrand48() noexcept { return simsnap::draw<long>("mrand48"); }

#include "open_files.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <stdexcept>
#include <string>

namespace simsnap {
namespace {

bool discards_output = false;

// The kernel hands out the lowest free descriptor, so the search ends at a long gap.
std::vector<int> open_descriptors() {
  constexpr int batch = 32;
  std::vector<int> open;
  for (int first = 0; first == 0 || open.back() >= first - batch; first += batch) {
    pollfd asked[batch];
    for (int i = 0; i < batch; ++i) asked[i] = {first + i, 0, 0};
    poll(asked, batch, 0);
    for (const pollfd& each : asked) {
      if (!(each.revents & POLLNVAL)) open.push_back(each.fd);
    }
  }
  return open;
}

const char* path_for(const char* path, const char* mode) {
  return discards_output && *mode != 'r' ? "/dev/null" : path;
}

ino_t inode_of(int descriptor) {
  struct stat status;
  return fstat(descriptor, &status) == 0 ? status.st_ino : 0;
}

}  // namespace

void discard_output() { discards_output = true; }

OpenFiles::OpenFiles() : open_(open_descriptors()) {}

void OpenFiles::adopt() {
  std::vector<int> now = open_descriptors();
  for (int each : now) {
    if (std::ranges::binary_search(open_, each)) continue;
    files_.push_back({each, inode_of(each), (fcntl(each, F_GETFL) & O_ACCMODE) == O_RDONLY});
  }
  open_ = now;
}

bool OpenFiles::unchanged(int ignored) const {
  auto same = [](const File& file) { return inode_of(file.descriptor) == file.inode; };
  std::vector<int> now = open_descriptors();
  std::erase(now, ignored);
  return now == open_ && std::ranges::all_of(files_, same);
}

OpenFiles::Positions OpenFiles::positions() const {
  Positions positions;
  for (const File& file : files_) positions.push_back(lseek(file.descriptor, 0, SEEK_CUR));
  return positions;
}

void OpenFiles::seek(const Positions& positions) const {
  for (size_t i = 0; i < files_.size(); ++i) {
    if (files_[i].input) lseek(files_[i].descriptor, positions[i], SEEK_SET);
  }
}

void OpenFiles::detach() const {
  discard_output();
  for (const File& file : files_) {
    std::string path = "/proc/self/fd/" + std::to_string(file.descriptor);
    int own = file.input ? open(path.c_str(), O_RDONLY) : open("/dev/null", O_WRONLY);
    if (own < 0) throw std::runtime_error("cannot open one of the scene's files again");
    dup2(own, file.descriptor);
    close(own);
  }
}

}  // namespace simsnap

// C++ streams and zlib open files through these. A fork or a copy must not write the scene's.
extern "C" FILE* fopen(const char* path, const char* mode) {
  static auto* const real = reinterpret_cast<decltype(&fopen)>(dlsym(RTLD_NEXT, "fopen64"));
  return real(simsnap::path_for(path, mode), mode);
}
extern "C" FILE* fopen64(const char* path, const char* mode) { return fopen(path, mode); }
extern "C" void* gzopen(const char* path, const char* mode) {
  static auto* const real = reinterpret_cast<decltype(&gzopen)>(dlsym(RTLD_NEXT, "gzopen"));
  return real(simsnap::path_for(path, mode), mode);
}

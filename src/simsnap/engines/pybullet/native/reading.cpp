#include "reading.hpp"

#include <linux/memfd.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "allocation.hpp"

namespace simsnap::bullet {

constinit thread_local Reading* reading = nullptr;

namespace {

void note(const std::string& path) {
  std::error_code error;
  size_t size = std::filesystem::file_size(path, error);
  if (error || !reading->noted.insert(path).second) return;
  std::string contents(size, 0);
  if (std::ifstream(path, std::ios::binary).read(contents.data(), size)) {
    reading->journal->note_file(path, std::make_shared<std::string>(std::move(contents)));
  }
}

// The path to open in place of the one that PyBullet asked for.
class Substitute {
 public:
  Substitute(const char* wanted, bool read_only) : path(wanted) {
    Routed to_system({routing.heap});
    if (reading && reading->shelf) {
      path = read_only && serve(*reading->shelf, wanted) ? served_ : "";
    } else if (reading && reading->journal && read_only) {
      note(wanted);
    }
  }
  Substitute(const Substitute&) = delete;
  ~Substitute() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  const char* path;

 private:
  bool serve(Shelf& shelf, const char* wanted) {
    auto found = shelf.files.find(wanted);
    if (found == shelf.files.end()) return false;
    const Contents& contents = found->second;
    if (!contents && shelf.first_missing.empty()) shelf.first_missing = wanted;
    if (!contents) return false;
    // The wheels run on glibc 2.17, which has no function for this call.
    if ((descriptor_ = syscall(SYS_memfd_create, "simsnap", MFD_CLOEXEC)) < 0) return false;
    std::snprintf(served_, sizeof served_, "/proc/self/fd/%d", descriptor_);
    return write(descriptor_, contents->data(), contents->size()) == ssize_t(contents->size());
  }

  int descriptor_ = -1;
  char served_[32];
};

FILE* open_file(const char* path, const char* mode) {
  return std::fopen(Substitute(path, mode[0] == 'r' && !std::strchr(mode, '+')).path, mode);
}

std::filebuf* open_stream(std::filebuf* buffer, const char* path, std::ios::openmode mode) {
  return buffer->open(Substitute(path, !(mode & (std::ios::out | std::ios::app))).path, mode);
}

// PyBullet prints its warnings. Those of simsnap's own calls are no news to the user.
bool muted() { return reading && reading->shelf; }

int print(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int count = muted() ? 0 : std::vprintf(format, arguments);
  va_end(arguments);
  return count;
}

int print_line(const char* line) { return muted() ? 0 : std::puts(line); }

}  // namespace

void redirect_reading(const Library& engine) {
  engine.redirect("printf", print);
  engine.redirect("puts", print_line);
  engine.redirect("fopen", open_file);
  engine.redirect("fopen64", open_file);
  engine.redirect("_ZNSt13basic_filebufIcSt11char_traitsIcEE4openEPKcSt13_Ios_Openmode",
                  open_stream);
}

}  // namespace simsnap::bullet

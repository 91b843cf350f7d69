#include "file_access.hpp"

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
#include "symbols.hpp"

namespace simsnap::bullet {

constinit thread_local Reading* reading = nullptr;

namespace {

struct CachedMesh {
  uint64_t reader;
  Contents contents;
};
auto& cached_meshes = *new std::map<std::string, CachedMesh>;

// A journal has a mesh's former contents as a file of this name.
std::string former(const std::string& path) { return "former:" + path; }

// Gives the contents that another connection has cached for the path, if they were others.
Contents note(const std::string& path) {
  std::error_code error;
  size_t size = std::filesystem::file_size(path, error);
  if (error || !reading->noted.insert(path).second) return nullptr;
  std::string read(size, 0);
  if (!std::ifstream(path, std::ios::binary).read(read.data(), size)) return nullptr;
  Contents contents = std::make_shared<std::string>(std::move(read));
  reading->journal->note_file(path, contents);
  auto found = cached_meshes.find(path);
  if (found == cached_meshes.end()) return nullptr;
  auto [reader, cached] = found->second;
  if (reader == reading->reader || *cached == *contents) return nullptr;
  reading->journal->note_file(former(path), cached);
  return cached;
}

Contents former_on(Shelf& shelf, const std::string& path) {
  auto found = shelf.files.find(former(path));
  if (found == shelf.files.end()) return nullptr;
  if (!found->second && shelf.first_missing.empty()) shelf.first_missing = found->first;
  return found->second;
}

// Comes before PyBullet opens a file to read it.
void prepare(const char* path) {
  if (!reading || reading->next_file || !(reading->shelf || reading->journal)) return;
  Routing server = routing;
  Routed to_system({routing.heap});
  Contents contents = reading->shelf ? former_on(*reading->shelf, path) : note(path);
  if (!contents) return;
  std::string folder(path, std::string_view(path).rfind('/') + 1);
  reading->next_file = contents;
  {
    Routed to_heap(server);
    cache_mesh(path, folder.c_str());
  }
  reading->next_file = nullptr;
}

// The path to open in place of the one that PyBullet asked for.
class Substitute {
 public:
  Substitute(const char* wanted, bool read_only) : path(wanted) {
    if (read_only) prepare(wanted);
    Routed to_system({routing.heap});
    if (reading && reading->next_file) {
      path = serve(*std::exchange(reading->next_file, nullptr)) ? served_ : "";
    } else if (reading && reading->shelf) {
      path = read_only && serve(*reading->shelf, wanted) ? served_ : "";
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
    return contents && serve(*contents);
  }

  bool serve(const std::string& contents) {
    // The wheels run on glibc 2.17, which has no function for this call.
    if ((descriptor_ = syscall(SYS_memfd_create, "simsnap", MFD_CLOEXEC)) < 0) return false;
    std::snprintf(served_, sizeof served_, "/proc/self/fd/%d", descriptor_);
    return write(descriptor_, contents.data(), contents.size()) == ssize_t(contents.size());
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

// With _FORTIFY_SOURCE, as on Ubuntu, printf has a flag before its format.
template <class... Flag>
int print(Flag..., const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int count = muted() ? 0 : std::vprintf(format, arguments);
  va_end(arguments);
  return count;
}

int print_line(const char* line) { return muted() ? 0 : std::puts(line); }

}  // namespace

void share_cached_meshes(const Reading& call) {
  for (int index = call.meshes_before; index < cached_mesh_count(); ++index) {
    std::string path = cached_mesh_path(index);
    Contents contents = call.journal->contents_of(path);
    if (!contents) continue;
    CachedMesh& mesh = cached_meshes[path];
    if (!mesh.contents || mesh.reader == call.reader) mesh = {call.reader, contents};
  }
}

void forget_cached_meshes() { cached_meshes.clear(); }

void redirect_reading() {
  engine->redirect("printf", static_cast<int (*)(const char*, ...)>(print<>));
  engine->redirect("__printf_chk", static_cast<int (*)(int, const char*, ...)>(print<int>));
  engine->redirect("puts", print_line);
  engine->redirect("fopen", open_file);
  engine->redirect("fopen64", open_file);
  engine->redirect("_ZNSt13basic_filebufIcSt11char_traitsIcEE4openEPKcSt13_Ios_Openmode",
                  open_stream);
}

}  // namespace simsnap::bullet

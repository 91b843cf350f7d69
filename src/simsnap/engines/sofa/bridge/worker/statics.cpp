#include "statics.hpp"

#include <link.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "arena.hpp"

extern "C" void* __tls_get_addr(size_t* module_and_offset);

namespace simsnap {
namespace {

// The least that a WriteWatch takes on. A seal reaches back over the read-only tables before the
// variables to be this long; a region that is longer watches itself.
constexpr size_t seal_size = 32 * 1024;
// Saves and restores after which a broken seal is tried again.
constexpr unsigned period = 32;

}  // namespace

void Statics::find() {
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void* self) {
        static_cast<Statics*>(self)->add(*library);
        return 0;
      },
      this);
}

void Statics::add(const dl_phdr_info& library) {
  bool is_worker = !*library.dlpi_name;
  if (is_worker || arena::is_system_code(library.dlpi_phdr)) return;
  std::span segments(library.dlpi_phdr, library.dlpi_phnum);
  uintptr_t base = library.dlpi_addr, read_only_end = 0, page = sysconf(_SC_PAGESIZE);
  for (const auto& segment : segments) {
    if (segment.p_type == PT_GNU_RELRO) read_only_end = base + segment.p_vaddr + segment.p_memsz;
  }
  for (const auto& segment : segments) {
    if (segment.p_type == PT_TLS) {
      size_t index[] = {library.dlpi_tls_modid, 0};
      uintptr_t address = reinterpret_cast<uintptr_t>(__tls_get_addr(index));
      parts_.emplace_back(address, address + segment.p_memsz);
    }
    uintptr_t start = base + segment.p_vaddr, end = start + segment.p_memsz;
    uintptr_t begin = std::max(start, read_only_end);
    if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_W) || begin >= end) continue;
    Part& part = parts_.emplace_back(begin, end);
    uintptr_t seal = (end + page - 1) / page * page - seal_size;
    if (start <= seal && seal <= begin) part.seal.emplace(reinterpret_cast<void*>(seal), seal_size);
  }
}

Statics::Saved Statics::save() {
  find_broken_seals();
  Saved saved;
  saved.reserve(parts_.size());
  for (Part& part : parts_) {
    if (!part.sealed) part.held = part.region.save();
    saved.push_back(part.held);
  }
  renew_seals();
  return saved;
}

void Statics::restore(const Saved& saved) {
  find_broken_seals();
  auto wanted = saved.begin();
  for (Part& part : parts_) {
    if (!part.sealed || part.held != *wanted) {
      part.region.restore(part.held = *wanted);
      part.sealed = false;
    }
    ++wanted;
  }
  renew_seals();
}

void Statics::enter_fork() {
  for (Part& part : parts_) {
    part.seal.reset();
    part.sealed = false;
  }
}

void Statics::find_broken_seals() {
  rusage usage;
  long faults = getrusage(RUSAGE_SELF, &usage) == 0 ? usage.ru_minflt + usage.ru_majflt : -1;
  if (faults >= 0 && faults == faults_) return;
  faults_ = faults;
  for (Part& part : parts_) {
    if (part.sealed) part.sealed = part.seal->open_spans(seal_size).empty();
  }
}

void Statics::renew_seals() {
  if (uses_++ % period) return;
  for (Part& part : parts_) {
    if (part.sealed || !part.seal) continue;
    part.seal->open_spans(seal_size);  // A watch starts when it is first asked.
    part.seal->protect({0, seal_size});
    part.sealed = part.seal->open_spans(seal_size).empty();
  }
}

}  // namespace simsnap

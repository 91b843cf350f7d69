#pragma once

#include <sys/mman.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>

namespace simsnap::bullet {

// New zeros at exactly that address. Else null, with EEXIST in errno if something is in the way.
inline std::byte* map_at(uintptr_t address, size_t size) {
  void* wanted = reinterpret_cast<void*>(address);
  void* given =
      mmap(wanted, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (given == wanted) return static_cast<std::byte*>(given);
  if (given != MAP_FAILED) {
    munmap(given, size);
    errno = EEXIST;
  }
  return nullptr;
}

}  // namespace simsnap::bullet

#include "address_space.hpp"

#include <cstdint>

#if defined(_WIN32)
#include <windows.h>
#else
#include <dlfcn.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#endif

namespace simsnap {
namespace {

// No system has smaller pages.
constexpr uintptr_t page_size = 4096;

template <class Test>
bool holds_on_each_page(const void* address, size_t size, Test test) {
  uintptr_t at = reinterpret_cast<uintptr_t>(address), end = at + size;
  if (end < at) return false;
  for (; at < end; at += page_size - at % page_size) {
    if (!test(reinterpret_cast<const void*>(at))) return false;
  }
  return true;
}

}  // namespace

#if defined(_WIN32)

void* symbol_beside(const void* address, const char* name) {
  HMODULE library;
  auto place = static_cast<const char*>(address);
  if (!GetModuleHandleExA(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, place, &library)) return nullptr;
  return reinterpret_cast<void*>(GetProcAddress(library, name));
}

bool is_readable(const void* address, size_t size) {
  return holds_on_each_page(address, size, [](const void* place) {
    char byte;
    return ReadProcessMemory(GetCurrentProcess(), place, &byte, 1, nullptr) != 0;
  });
}

#else

void* symbol_beside(const void* address, const char* name) {
  Dl_info library;
  if (!dladdr(address, &library)) return nullptr;
  void* handle = dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  return handle ? dlsym(handle, name) : nullptr;
}

// Writing a byte to a pipe fails where reading it would crash.
bool is_readable(const void* address, size_t size) {
  int ends[2];
  if (pipe(ends) != 0) throw std::system_error(errno, std::generic_category(), "pipe");
  bool readable = holds_on_each_page(address, size, [&](const void* place) {
    char byte;
    return write(ends[1], place, 1) == 1 && read(ends[0], &byte, 1) == 1;
  });
  close(ends[0]);
  close(ends[1]);
  return readable;
}

#endif

}  // namespace simsnap

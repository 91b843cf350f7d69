// Redirects what one loaded shared library imports, such as malloc, and no other library's.
#pragma once

#include <link.h>

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace simsnap {

// Methods throw std::runtime_error. The library is kept loaded for good.
class Library {
 public:
  // The loaded library at `path`, or with that soname. Loads nothing.
  static Library at(const std::string& path);
  // The library that holds a function or variable.
  static Library containing(const void* address);

  // Points every slot through which the library reaches `symbol` (mangled, without a version) at
  // `replacement`. Gives what it reached before, or null if it has no such slot. This also works
  // for the library's own exported functions, unless it was linked to call them directly.
  void* redirect(std::string_view symbol, void* replacement) const;
  template <class Function>
  Function* redirect(std::string_view symbol, Function* replacement) const {
    return reinterpret_cast<Function*>(redirect(symbol, reinterpret_cast<void*>(replacement)));
  }

  // The names of the symbols that it takes from other libraries.
  std::vector<std::string> imports() const;
  // The address of a symbol that it or one of its dependencies exports, or null.
  void* find(const char* symbol) const;
  // Its .data and .bss, with the slots that are bound lazily.
  std::span<std::byte> statics() const;
  bool contains(const void* address) const;
  uintptr_t base() const { return base_; }

 private:
  explicit Library(void* handle);
  template <class Visit>
  void each_slot(Visit visit) const;
  const ElfW(Phdr)* header(ElfW(Word) type) const;
  int protection_at(uintptr_t address) const;

  void* handle_;
  uintptr_t base_ = 0;
  std::span<const ElfW(Phdr)> headers_;
};

}  // namespace simsnap

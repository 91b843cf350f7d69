#include "got_patch.hpp"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <stdexcept>

namespace simsnap {
namespace {

#if defined(__x86_64__)
constexpr unsigned jump_slot = R_X86_64_JUMP_SLOT, data_slot = R_X86_64_GLOB_DAT,
                   pointer_slot = R_X86_64_64;
#elif defined(__aarch64__)
constexpr unsigned jump_slot = R_AARCH64_JUMP_SLOT, data_slot = R_AARCH64_GLOB_DAT,
                   pointer_slot = R_AARCH64_ABS64;
#else
#error "simsnap redirects imports on x86-64 and AArch64 only"
#endif

uintptr_t page_of(uintptr_t address) { return address & ~uintptr_t(sysconf(_SC_PAGESIZE) - 1); }

}  // namespace

Library Library::at(const std::string& path) {
  void* handle = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (!handle) throw std::runtime_error(path + " is not loaded");
  return Library(handle);
}

Library Library::containing(const void* address) {
  Dl_info info;
  if (!dladdr(address, &info)) throw std::runtime_error("the address is in no loaded library");
  return at(info.dli_fname);
}

Library::Library(void* handle) : handle_(handle) {
  link_map* map;
  if (dlinfo(handle, RTLD_DI_LINKMAP, &map) != 0) throw std::runtime_error(dlerror());
  base_ = map->l_addr;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* data) {
        auto* self = static_cast<Library*>(data);
        if (info->dlpi_addr != self->base_) return 0;
        self->headers_ = {info->dlpi_phdr, info->dlpi_phnum};
        return 1;
      },
      this);
  if (!header(PT_DYNAMIC)) throw std::runtime_error("the library has no dynamic section");
}

const ElfW(Phdr)* Library::header(ElfW(Word) type) const {
  auto found = std::ranges::find(headers_, type, &ElfW(Phdr)::p_type);
  return found == headers_.end() ? nullptr : &*found;
}

// Calls visit(name, symbol, slot) for each slot that holds a symbol's address.
template <class Visit>
void Library::each_slot(Visit visit) const {
  uintptr_t tags[DT_JMPREL + 1] = {};
  auto* dynamic = reinterpret_cast<const ElfW(Dyn)*>(base_ + header(PT_DYNAMIC)->p_vaddr);
  for (; dynamic->d_tag != DT_NULL; ++dynamic) {
    if (size_t(dynamic->d_tag) < std::size(tags)) tags[dynamic->d_tag] = dynamic->d_un.d_val;
  }
  // glibc adds the base to these entries, and musl does not.
  auto address = [&](int tag) { return tags[tag] < base_ ? base_ + tags[tag] : tags[tag]; };
  auto* symbols = reinterpret_cast<const ElfW(Sym)*>(address(DT_SYMTAB));
  auto* names = reinterpret_cast<const char*>(address(DT_STRTAB));
  for (auto [table, size] : {std::pair{DT_RELA, DT_RELASZ}, std::pair{DT_JMPREL, DT_PLTRELSZ}}) {
    auto* first = reinterpret_cast<const ElfW(Rela)*>(address(table));
    for (const auto& each : std::span(first, tags[size] / sizeof *first)) {
      unsigned type = ELF64_R_TYPE(each.r_info);
      if (type != jump_slot && type != data_slot && type != pointer_slot) continue;
      if (each.r_addend != 0) continue;
      const auto& symbol = symbols[ELF64_R_SYM(each.r_info)];
      visit(names + symbol.st_name, symbol, reinterpret_cast<void**>(base_ + each.r_offset));
    }
  }
}

int Library::protection_at(uintptr_t address) const {
  if (const auto* relro = header(PT_GNU_RELRO)) {
    uintptr_t begin = base_ + relro->p_vaddr;
    if (address >= page_of(begin) && address < page_of(begin + relro->p_memsz)) return PROT_READ;
  }
  for (const auto& each : headers_) {
    if (each.p_type != PT_LOAD || address - base_ - each.p_vaddr >= each.p_memsz) continue;
    return PROT_READ | (each.p_flags & PF_W ? PROT_WRITE : 0) |
           (each.p_flags & PF_X ? PROT_EXEC : 0);
  }
  return PROT_NONE;
}

void* Library::redirect(std::string_view symbol, void* replacement) const {
  void* before = nullptr;
  each_slot([&](const char* name, const ElfW(Sym)&, void** slot) {
    if (name != symbol) return;
    if (!before) before = *slot;
    // A slot that is not bound yet points at a stub, which would bind it again if called.
    if (contains(before)) {
      before = dlsym(RTLD_DEFAULT, name);
      if (!before) before = find(name);
    }
    auto address = reinterpret_cast<uintptr_t>(slot);
    void* page = reinterpret_cast<void*>(page_of(address));
    int protection = protection_at(address);
    bool locked = !(protection & PROT_WRITE);
    if (locked && mprotect(page, 1, protection | PROT_WRITE) != 0) {
      throw std::runtime_error("cannot redirect " + std::string(symbol));
    }
    __atomic_store_n(slot, replacement, __ATOMIC_RELEASE);
    if (locked) mprotect(page, 1, protection);
  });
  return before;
}

std::vector<std::string> Library::imports() const {
  std::vector<std::string> names;
  each_slot([&](const char* name, const ElfW(Sym)& symbol, void**) {
    if (symbol.st_shndx == SHN_UNDEF && *name) names.emplace_back(name);
  });
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

void* Library::find(const char* symbol) const { return dlsym(handle_, symbol); }

std::span<std::byte> Library::statics() const {
  const auto* relro = header(PT_GNU_RELRO);
  for (const auto& each : headers_) {
    if (each.p_type != PT_LOAD || !(each.p_flags & PF_W)) continue;
    uintptr_t begin = each.p_vaddr, end = begin + each.p_memsz;
    if (relro && relro->p_vaddr < end) begin = std::max(begin, relro->p_vaddr + relro->p_memsz);
    if (begin < end) return {reinterpret_cast<std::byte*>(base_ + begin), end - begin};
  }
  return {};
}

bool Library::contains(const void* address) const {
  return protection_at(reinterpret_cast<uintptr_t>(address)) != PROT_NONE;
}

}  // namespace simsnap

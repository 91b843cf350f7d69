#include "plugins.hpp"

#include <dlfcn.h>
#include <link.h>

#include <filesystem>
#include <fstream>

#include "../include/simsnap_hooks.h"
#include "arena.hpp"

namespace simsnap {
namespace {

class ArchivedState final : public InternalState {
 public:
  explicit ArchivedState(Archive& archive) : archive_(archive) {}

 private:
  static std::string dtype_of(Shape shape) {
    if (shape.kind == 't') return "text";
    return (shape.kind == 'b' ? 'u' : shape.kind) + std::to_string(shape.number_size);
  }

  void put(const char* name, Shape shape, std::string_view bytes) override {
    if (archive_.mode_ != Archive::Mode::save) return;
    if (archive_.has(name)) throw Refusal(quoted(name) + " is taken; choose another name");
    if (shape.kind == 'b' && archive_.addresses.is_pointed_into_by(bytes))
      throw Refusal(quoted(name) + " holds a pointer; save what it points to");
    bool has_rows = shape.is_list && shape.kind != 't';
    archive_.put(name, dtype_of(shape), has_rows ? shape.item_size / shape.number_size : 0,
                 bytes.data(), bytes.size());
  }

  std::string_view take(const char* name, Shape shape) const override {
    std::string_view bytes = archive_.take(name, dtype_of(shape), shape.item_size);
    Archive::require(shape.is_list || bytes.size() == shape.item_size, name);
    return bytes;
  }

  void cover(const void* address, size_t size) override { archive_.cover_bytes(address, size); }

  static std::string quoted(std::string name) { return "the internal state '" + name + "'"; }

  Archive& archive_;
};

size_t own_libraries = SIZE_MAX;

std::string file_name(const char* path) { return std::filesystem::path(path).filename(); }

std::vector<dl_phdr_info> libraries() {
  arena::Outside outside;
  std::vector<dl_phdr_info> all;
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void* list) {
        static_cast<decltype(all)*>(list)->push_back(*library);
        return 0;
      },
      &all);
  return all;
}

std::vector<dl_phdr_info> plugin_libraries() {
  std::vector<dl_phdr_info> all = libraries();
  all.erase(all.begin(), all.begin() + std::min(own_libraries, all.size()));
  // These come with SOFA, and the audit's tables know their classes.
  std::erase_if(all, [](const dl_phdr_info& library) {
    std::string name = file_name(library.dlpi_name);
    return name.starts_with("libSofa.GUI") || name.starts_with("libSofa.Component") ||
           name.starts_with("libMultiThreading.");
  });
  return all;
}

}  // namespace

void archive_plugin_state(Base& object, Archive& archive) {
  auto* hooked = dynamic_cast<HasInternalState*>(&object);
  if (!hooked) return;
  ArchivedState state(archive);
  uint8_t has_hooks = 1;
  if (archive.loading() && !archive.has("has hooks"))
    throw Refusal("it had no hooks when it was saved; load the same build of its plugin");
  archive.value("has hooks", has_hooks);
  try {
    archive.loading() ? hooked->loadInternalStateFrom(state) : hooked->saveInternalStateIn(state);
  } catch (const std::exception& error) {
    if (archive.loading()) throw Refusal(error.what());  // The caller names the component.
    throw Refusal(object.getClassName() + " '" + name_of(object) + "': " + error.what());
  }
}

void note_own_libraries() { own_libraries = libraries().size(); }

bool is_from_plugin(const Base& object) {
  const uintptr_t virtual_table = *reinterpret_cast<const uintptr_t*>(&object);
  for (const dl_phdr_info& library : plugin_libraries()) {
    for (const auto& segment : std::span(library.dlpi_phdr, library.dlpi_phnum)) {
      if (virtual_table - library.dlpi_addr - segment.p_vaddr < segment.p_memsz) return true;
    }
  }
  return false;
}

std::vector<PluginStatics> plugin_statics() {
  std::vector<PluginStatics> found;
  for (const dl_phdr_info& library : plugin_libraries()) {
    auto add = [&](void* begin, size_t size) {
      found.push_back({file_name(library.dlpi_name), {static_cast<char*>(begin), size}});
    };
    std::span segments(library.dlpi_phdr, library.dlpi_phnum);
    uintptr_t read_only_end = 0;
    for (const auto& segment : segments) {
      if (segment.p_type == PT_GNU_RELRO) read_only_end = segment.p_vaddr + segment.p_memsz;
    }
    for (const auto& segment : segments) {
      if (segment.p_type == PT_TLS && library.dlpi_tls_data)
        add(library.dlpi_tls_data, segment.p_memsz);
      // Whole words, so that the pointers among them are found.
      uintptr_t begin = std::max(segment.p_vaddr, read_only_end) & -sizeof(void*);
      uintptr_t end = segment.p_vaddr + segment.p_memsz;
      if (segment.p_type == PT_LOAD && segment.p_flags & PF_W && begin < end)
        add(reinterpret_cast<void*>(library.dlpi_addr + begin), end - begin);
    }
  }
  return found;
}

void check_release_of(const std::string& library) {
  arena::Outside outside;
  std::ifstream file(library, std::ios::binary);
  auto read = [&](auto& into, size_t at) {
    return bool(file.seekg(at).read(reinterpret_cast<char*>(&into), sizeof into));
  };
  ElfW(Ehdr) head;
  if (!read(head, 0) || std::memcmp(head.e_ident, ELFMAG, SELFMAG)) return;  // SOFA reports it.
  ElfW(Shdr) section, names;
  ElfW(Dyn) entry;
  for (size_t i = 0; i < head.e_shnum && read(section, head.e_shoff + i * sizeof section); ++i) {
    if (section.sh_type != SHT_DYNAMIC) continue;
    if (!read(names, head.e_shoff + section.sh_link * sizeof names)) return;
    for (size_t at = section.sh_offset; read(entry, at) && entry.d_tag; at += sizeof entry) {
      if (entry.d_tag != DT_NEEDED) continue;
      std::string needed;
      std::getline(file.seekg(names.sh_offset + entry.d_un.d_val), needed, '\0');
      size_t suffix = needed.find(".so.");
      if (!needed.starts_with("libSofa.Core.") && !needed.starts_with("libSofa.Helper.")) continue;
      std::string release = suffix == needed.npos ? SOFA_VERSION_STR : needed.substr(suffix + 4);
      if (release == SOFA_VERSION_STR) continue;
      throw Refusal("the plugin " + library + " was built for SOFA " + release +
                    ", and this is SOFA " SOFA_VERSION_STR
                    "; build it for this one, or choose that one with SOFA_ROOT or SIMSNAP_SOFA");
    }
  }
}

void check_releases() {
  for (const dl_phdr_info& library : plugin_libraries()) check_release_of(library.dlpi_name);
}

}  // namespace simsnap

#include "symbols.hpp"

#include <fstream>
#include <stdexcept>
#include <vector>

namespace simsnap::bullet {
namespace {

template <class T>
std::vector<T> read_table(std::ifstream& file, size_t offset, size_t bytes) {
  std::vector<T> table(bytes / sizeof(T));
  file.seekg(offset).read(reinterpret_cast<char*>(table.data()), table.size() * sizeof(T));
  if (!file) throw std::runtime_error("its library cannot be read");
  return table;
}

}  // namespace

void each_symbol(const std::function<void(const Symbol&)>& visit) {
  std::ifstream file(engine_path, std::ios::binary);
  auto header = read_table<ElfW(Ehdr)>(file, 0, sizeof(ElfW(Ehdr)))[0];
  auto sections = read_table<ElfW(Shdr)>(file, header.e_shoff, header.e_shnum * sizeof(ElfW(Shdr)));
  for (const auto& section : sections) {
    if (section.sh_type != SHT_SYMTAB) continue;
    const auto& strings = sections.at(section.sh_link);
    auto names = read_table<char>(file, strings.sh_offset, strings.sh_size);
    for (const auto& symbol : read_table<ElfW(Sym)>(file, section.sh_offset, section.sh_size)) {
      int type = ELF64_ST_TYPE(symbol.st_info);
      if (symbol.st_shndx == SHN_UNDEF || (type != STT_OBJECT && type != STT_FUNC)) continue;
      visit({&names.at(symbol.st_name), reinterpret_cast<void*>(engine->base() + symbol.st_value),
             symbol.st_size, type == STT_OBJECT});
    }
  }
}

}  // namespace simsnap::bullet

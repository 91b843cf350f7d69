#include "memory.hpp"

#include <cstring>
#include <deque>
#include <unordered_map>

#include "../symbols.hpp"

namespace simsnap::bullet {
namespace {

struct Names {
  std::deque<std::string> texts;
  std::unordered_map<std::string_view, Address> functions;
  // By the pointer at the start of their instances.
  std::unordered_map<Address, std::string_view> classes;

  Names() {
    each_symbol([&](const Symbol& symbol) {
      std::string_view name = texts.emplace_back(symbol.name);
      if (!symbol.is_variable) functions[name] = Address(symbol.address);
      if (!name.starts_with("_ZTV")) return;
      classes[Address(symbol.address) + 16] = name.substr(name.find_first_not_of("0123456789", 4));
    });
  }
};

const Names& names() {
  static const Names found;
  return found;
}

}  // namespace

Addresses Memory::follow(Addresses objects, size_t offset) const {
  for (Address& each : objects) each = pointer(each + offset);
  return objects;
}

std::string_view Memory::class_of(Address object) const {
  auto found = names().classes.find(pointer(object));
  return found == names().classes.end() ? "object of no known class" : found->second;
}

Address Memory::expect(Address object, std::string_view name, std::string_view other) const {
  std::string_view found = class_of(object);
  if (found == name || found == other) return object;
  throw Unreachable("fields do not cover Bullet's " + std::string(found));
}

Address Memory::call(std::string_view symbol, std::array<Address, 6> arguments) const {
  auto found = names().functions.find(symbol);
  if (found != names().functions.end()) return call_inside(connection, found->second, arguments);
  throw Unreachable("this build of PyBullet has no function " + std::string(symbol));
}

void Memory::call_method(Address object, const char* method) const {
  std::string name(class_of(object));
  call("_ZN" + std::to_string(name.size()) + name + method + "Ev", {object});
}

Addresses Memory::elements(Address array, size_t size) const {
  Addresses found(length(array));
  for (size_t i = 0; i < found.size(); ++i) found[i] = element(array, size, i);
  return found;
}

void Memory::set_pointers(Address array, const Addresses& values) const {
  resize(array, 8, values.size());
  std::ranges::copy(values, items<Address>(array).begin());
}

void Memory::resize(Address array, size_t size, size_t new_length) const {
  if (int& capacity = integer(array + 8); new_length > size_t(capacity)) {
    Address &data = pointer(array + 16), larger = allocate(size * new_length);
    auto kept = view<char>(data, size * length(array));
    std::ranges::copy(kept, view<char>(larger, size * new_length).begin());
    free(std::exchange(data, larger));
    capacity = int(new_length);
    flag(array + 24) = true;  // It owns its data.
  }
  integer(array + 4) = int(new_length);
}

Integers Memory::keys(Address map) const {
  auto found = items<int>(map + map_keys);
  return {found.begin(), found.end()};
}

std::map<int, Address> Memory::by_key(Address map, size_t value_size) const {
  std::map<int, Address> found;
  size_t place = 0;
  for (int key : keys(map)) found[key] = element(map + map_values, value_size, place++);
  return found;
}

void Memory::reorder(Address map, size_t value_size, const Integers& wanted) const {
  Integers moved_to = keys(map);
  if (moved_to == wanted) return;
  std::map<int, int> places;
  for (size_t i = 0; i < wanted.size(); ++i) places[wanted[i]] = int(i);
  for (int& each : moved_to) each = places.at(each);
  for (auto [array, size] : {std::pair{map_keys, sizeof(int)}, {map_next, sizeof(int)},
                             {map_values, value_size}}) {
    auto column = view<char>(element(map + array, size, 0), size * wanted.size());
    std::string old(column.begin(), column.end());
    for (size_t i = 0; i < wanted.size(); ++i) old.copy(&column[size * moved_to[i]], size, size * i);
  }
  for (auto chain : {items<int>(map + map_buckets), items<int>(map + map_next).first(wanted.size())}) {
    for (int& link : chain) link = link < 0 ? link : moved_to[link];  // A chain ends with -1.
  }
}

}  // namespace simsnap::bullet

#include "server.hpp"

#include <numeric>

namespace simsnap::bullet {
namespace {

constexpr size_t most_bodies = 1 << 20;
constexpr size_t used_count = 40, first_free = 44;
constexpr int list_end = -1, in_use = -2;

}  // namespace

Integers Pool::ids_in_use() const {
  Integers found;
  for (int id = 0; size_t(id) < capacity(); ++id) {
    if (memory.integer(handle(id) + link) == in_use) found.push_back(id);
  }
  return found;
}

Integers Pool::free_ids() const {
  Integers found;
  int id = memory.integer(address + first_free);
  for (; id != list_end; id = memory.integer(handle(id) + link)) found.push_back(id);
  return found;
}

void Pool::set_free_ids(const Integers& ids) const {
  Address slot = address + first_free;
  for (int id : ids) memory.integer(std::exchange(slot, handle(id) + link)) = id;
  memory.integer(slot) = list_end;
}

Server::Server(Connection& of)
    : Memory{of},
      client(data_of_client(Address(of.client))),
      data(pointer(expect(pointer(client + Logs::server_offset), "PhysicsServerCommandProcessor") + 8)),
      late_data(data + string_growth()),
      plugins(expect(data + 368, "b3PluginManager")),
      textures{*this, data, 12, 8},
      bodies{*this, data + 48, 336 + string_growth(), 328 + string_growth()},
      shapes{*this, data + 96, 56, 52},
      user_data{*this, data + 192, 72 + string_growth(), 64 + string_growth()},
      plugin_pool{*this, pointer(plugins + 8), 144 + 2 * string_growth(), 136 + 2 * string_growth()} {}

Address Server::data_of_client(Address physics_direct) const {
  return pointer(expect(physics_direct, "PhysicsDirect") + 8);
}

std::map<int, Addresses> Server::joints_known_to(Address client_data) const {
  constexpr size_t joint_infos = 8, joint_info_size = 2272;
  std::map<int, Addresses> found;
  for (auto [id, body] : by_key(client_data + client_bodies, 8)) {
    found[id] = elements(pointer(body) + joint_infos + string_growth(), joint_info_size);
  }
  return found;
}

size_t Server::grow_bodies(size_t least) const {
  if (least > most_bodies) throw Unreachable("the world has room for over 1,048,576 bodies");
  while (bodies.capacity() < least) {
    call("_ZN15b3ResizablePoolI16b3PoolBodyHandleI16InternalBodyDataEE22increaseHandleCapacityEi",
         {bodies.address, bodies.capacity()});
  }
  return bodies.capacity();
}

void Server::set_next_bodies(const Integers& ids) const {
  Integers taken = bodies.ids_in_use(), next = ids;
  size_t highest = taken.size() + ids.size();
  for (int id : ids) {
    require_within("ids of bodies", id, 0, most_bodies);
    if (std::ranges::binary_search(taken, id)) damaged("ids of bodies", "names one that is in use");
    highest = std::max(highest, size_t(id));
  }
  require_distinct("ids of bodies", ids);
  append(taken, ids);
  Integers all(grow_bodies(highest + 1));
  std::iota(all.begin(), all.end(), 0);
  std::ranges::set_difference(all, sorted(taken), std::back_inserter(next));
  bodies.set_free_ids(next);
}

// The pool holds plain data, and has never freed an id.
void Server::repeat_textures(const Integers& originals) const {
  int& used = integer(textures.address + used_count);
  for (int original : originals) require_within("repeated textures", original, 0, used);
  size_t capacity = textures.capacity();
  while (capacity <= used + originals.size()) capacity *= 2;
  resize(textures.address + 8, textures.size, capacity);
  for (int original : originals) {
    auto handle = view<char>(textures.handle(original), textures.size);
    std::ranges::copy(handle, view<char>(textures.handle(used++), textures.size).begin());
  }
  Integers rest(capacity - used);
  std::iota(rest.begin(), rest.end(), used);
  textures.set_free_ids(rest);
}

}  // namespace simsnap::bullet

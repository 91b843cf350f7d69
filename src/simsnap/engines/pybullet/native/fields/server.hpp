// From a connection to PyBullet's server, and the ids that it gives out.
#pragma once

#include "tables.hpp"

namespace simsnap::bullet {

// b3ResizablePool: handles of `size` bytes. Each has the id of the next free one at `link`.
struct Pool {
  const Memory& memory;
  Address address;
  size_t size, link;

  size_t capacity() const { return memory.length(address + 8); }
  Address handle(int id) const { return memory.element(address + 8, size, id); }
  Integers ids_in_use() const;
  // The other ids, in the order in which they will be given out.
  Integers free_ids() const;
  // `ids` must be all that are not in use, and at least one.
  void set_free_ids(const Integers& ids) const;
};

struct Server : Memory {
  // In PhysicsServerCommandProcessorInternalData.
  static constexpr size_t next_constraint = 3624, solver_pointer = 4208, world_pointer = 4296;
  // In PhysicsDirectInternalData.
  static constexpr size_t client_bodies = 74128;

  explicit Server(Connection& connection);
  Server(const Server&) = delete;

  // The client and the server each keep their members apart.
  const Address client, data;
  // The base for the offsets of the server's members after its one std::string.
  const Address late_data;
  const Address plugins;
  const Pool textures, bodies, shapes, user_data, plugin_pool;

  Address data_of_client(Address physics_direct) const;
  // A client's b3JointInfo structs, by the id of their body.
  std::map<int, Addresses> joints_known_to(Address client_data) const;
  // Doubles the pool as PyBullet would, and gives its size. Its free list needs setting.
  size_t grow_bodies(size_t least) const;
  // Lets the next bodies get these ids.
  void set_next_bodies(const Integers& ids) const;
  // Gives out one more id for each of these textures.
  void repeat_textures(const Integers& originals) const;
};

// Makes a connection from before simsnap's import ready for its first save: lists the blocks that it
// has in the system's heap, which snapshots then copy too, and notes its cached files.
void adopt_early_connection(Connection& connection);

}  // namespace simsnap::bullet

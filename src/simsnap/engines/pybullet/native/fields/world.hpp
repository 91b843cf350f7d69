// All that changes in a built world, as tables of numbers with indices in place of pointers.
#pragma once

#include "server.hpp"

namespace simsnap::bullet {

using Fields = std::vector<std::string>;

constexpr int most_contact_points = 4;

// Of what is in the connection's heap now. Throws Unreachable if fields do not cover it.
Fields read_fields(Connection& connection);
// Writes untrusted tables into a world that has only been built. An error leaves it broken.
void write_fields(Connection& connection, Fields fields);

// Lists a world's objects in an order that depends only on their ids. Tables refer to objects by
// their places in these lists. Throws Unreachable unless each belongs to a body or a constraint.
struct World : Server {
  // btMultiBodyDynamicsWorld's arrays.
  static constexpr size_t collider_array = 8, rigid_constraint_array = 472, moving_body_array = 504,
                          multibody_array = 672, constraint_array = 704;
  // The server's map of the user's constraints.
  static constexpr size_t user_constraint_map = 3632, user_constraint_size = 240;
  // In btCollisionObject.
  static constexpr size_t collider_shape = 384;

  explicit World(Connection& connection);

  Addresses links_of(Address multibody) const { return elements(multibody + 320, 1312); }
  // Calls one of PyBullet's functions. Reading the fields back shows whether it worked.
  void call_python(const char* function, PyObject* new_kwargs) const;

  Address world, broadphase, pair_cache, dispatcher, solver;
  Integers body_ids, multibody_ids;
  Addresses multibodies, rigid_bodies, colliders, proxies, constraints, rigid_constraints;
  std::map<int, Address> user_constraints;

 private:
  void add_body(int id);
  void add_multibody_constraints();
  void require_all(const char* kind, size_t array, const Addresses& listed) const;
};

// The parts of a world, in the order in which they must be written.
void clear_contacts(const World& w);
void exchange_bodies(const World& w, Tables& t);
void exchange_constraints(const World& w, Tables& t);
void exchange_broadphase(const World& w, Tables& t);
void exchange_contacts(const World& w, Tables& t);
void exchange_settings(const World& w, Tables& t);
void exchange_dynamics_models(const World& w, Tables& t);
void exchange_pd_controllers(const World& w, Tables& t);
void exchange_saved_states(const World& w, Tables& t);
void exchange_command_buffer(const World& w, Tables& t);

}  // namespace simsnap::bullet

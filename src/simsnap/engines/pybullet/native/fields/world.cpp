#include "world.hpp"

#include "../functions.hpp"

namespace simsnap::bullet {
namespace {

void confirm(bool as_expected) {
  if (!as_expected) throw Unreachable("Bullet's objects are not linked as simsnap expects");
}

void exchange(const World& w, Tables& t) {
  for (auto part : {exchange_bodies, exchange_constraints, exchange_broadphase, exchange_contacts,
                    exchange_settings, exchange_dynamics_models, exchange_pd_controllers,
                    exchange_saved_states, exchange_command_buffer}) {
    part(w, t);
  }
}

}  // namespace

Fields read_fields(Connection& connection) {
  World world(connection);
  Tables tables(world);
  exchange(world, tables);
  return std::move(tables.bytes);
}

void write_fields(Connection& connection, Fields fields) {
  World world(connection);
  Tables tables(world, std::move(fields));
  clear_contacts(world);
  exchange(world, tables);
  tables.require_equal(read_fields(connection));
}

World::World(Connection& of) : Server(of) {
  constexpr size_t world_dispatcher = 40, world_broadphase = 128, collider_proxy = 376;
  world = expect(pointer(data + world_pointer), "btSoftMultiBodyDynamicsWorld",
                 "btMultiBodyDynamicsWorld");
  broadphase = expect(pointer(data + 4192), "btDbvtBroadphase");
  pair_cache = expect(pointer(data + 4184), "btHashedOverlappingPairCache");
  dispatcher = expect(pointer(data + 4200), "btCollisionDispatcher");
  solver = expect(pointer(data + solver_pointer), "btMultiBodyConstraintSolver",
                  "btMultiBodyMLCPConstraintSolver");
  confirm(pointer(world + world_dispatcher) == dispatcher);
  confirm(pointer(world + world_broadphase) == broadphase);

  body_ids = bodies.ids_in_use();
  for (int id : body_ids) add_body(id);
  proxies = follow(colliders, collider_proxy);
  user_constraints = by_key(data + user_constraint_map, user_constraint_size);
  for (auto [id, each] : user_constraints) {
    if (pointer(each)) rigid_constraints.push_back(pointer(each));
  }
  require_all("collision object", collider_array, colliders);
  require_all("multibody", multibody_array, multibodies);
  require_all("constraint", rigid_constraint_array, rigid_constraints);
  confirm(follow(proxies, 0) == colliders);
  add_multibody_constraints();
  require_all("constraint", constraint_array, constraints);
}

void World::add_body(int id) {
  constexpr size_t base_collider = 8, link_collider = 1080, rigid_joints = 200, motion_state = 1056;
  Address handle = bodies.handle(id);
  if (Address multibody = pointer(handle)) {
    multibodies.push_back(expect(multibody, "btMultiBody"));
    multibody_ids.push_back(id);
    Addresses own{pointer(multibody + base_collider)};
    append(own, follow(links_of(multibody), link_collider));
    for (Address each : own) {
      if (each) colliders.push_back(expect(each, "btMultiBodyLinkCollider"));
    }
  } else if (Address rigid_body = pointer(handle + 8)) {
    Addresses joints = pointers(handle + rigid_joints + string_growth()), own{rigid_body};
    for (Address joint : joints) {
      for (Address end : {pointer(joint + 40), pointer(joint + 48)}) {
        if (!std::ranges::count(own, end)) own.push_back(end);
      }
    }
    for (Address each : own) confirm(!pointer(expect(each, "btRigidBody") + motion_state));
    append(rigid_bodies, own);
    append(colliders, own);
    append(rigid_constraints, joints);
  } else {
    throw Unreachable("body " + std::to_string(id) + " is neither a multibody nor a rigid body");
  }
}

// Motors and limits by their links, and then the user's constraints.
void World::add_multibody_constraints() {
  constexpr size_t body_a = 8, link_a = 24;
  Addresses users;
  for (auto [id, each] : user_constraints) {
    if (pointer(each + 8)) users.push_back(pointer(each + 8));
  }
  Addresses sorted_users = sorted(users);
  Places places(multibodies);
  std::map<std::tuple<int, int, std::string_view>, Address> of_joints;
  for (Address each : pointers(world + constraint_array)) {
    if (std::ranges::binary_search(sorted_users, each)) continue;
    of_joints[{places[pointer(each + body_a)], integer(each + link_a), class_of(each)}] = each;
  }
  for (const auto& [joint, each] : of_joints) constraints.push_back(each);
  append(constraints, users);
}

void World::require_all(const char* kind, size_t array, const Addresses& listed) const {
  if (sorted(pointers(world + array)) == sorted(listed)) return;
  throw Unreachable(std::string("the world has a ") + kind + " that belongs to no id");
}

void World::call_python(const char* function, PyObject* new_kwargs) const try {
  call_by_name(connection, function, nb::steal<nb::dict>(new_kwargs));
} catch (const nb::python_error&) {
} catch (const std::runtime_error&) {
}

}  // namespace simsnap::bullet

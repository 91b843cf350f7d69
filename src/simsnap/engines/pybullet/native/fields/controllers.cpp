// What inverse dynamics and PD control keep from one call to the next.
#include "world.hpp"

namespace simsnap::bullet {
namespace {

constexpr size_t tree_map = 3368, stable_pd_map = 4968, fixed_base = 897, joint_type = 840;

// A map's models by the place of their multibody.
std::map<int, Address> models_in(const World& w, Address map) {
  std::map<int, Address> found;
  Addresses owners = w.pointers(map + Memory::map_keys), models = w.pointers(map + Memory::map_values);
  for (size_t i = 0; i < owners.size(); ++i) {
    auto owner = std::ranges::find(w.multibodies, owners[i]);
    // PyBullet keeps it under the body's address, for whichever body is put there next.
    if (owner == w.multibodies.end()) {
      throw Unreachable("PyBullet keeps the inverse dynamics of a body that was removed");
    }
    found[int(owner - w.multibodies.begin())] = models[i];
  }
  return found;
}

void build_model(const World& w, int place, int flags) {
  constexpr int position_count = 1000, base_positions = 7, most_positions = 128;
  int count = w.integer(w.multibodies[place] + position_count) + base_positions;
  nanobind::list positions;
  for (int i = 0; i < std::min(count, most_positions); ++i) positions.append(1.0);
  w.call_python("calculateMassMatrix", Py_BuildValue("{sisOsi}", "bodyUniqueId", w.multibody_ids[place],
                                                     "objPositions", positions.ptr(), "flags", flags));
}

void build_models(const World& w, Tables& t) {
  Integers places = t.indices("bodies with a tree", 0, w.multibodies.size());
  Integers was_fixed = t.indices("trees with a fixed base", 0, 2, places.size());
  require_distinct("bodies with a tree", places);
  for (size_t i = 0; i < places.size(); ++i) {
    bool& flag = w.flag(w.multibodies[places[i]] + fixed_base);
    bool is_fixed = std::exchange(flag, was_fixed[i]);
    build_model(w, places[i], 0);
    flag = is_fixed;
  }
  places = t.indices("bodies with a PD model", 0, w.multibodies.size());
  require_distinct("bodies with a PD model", places);
  for (int place : places) build_model(w, place, 1);
}

}  // namespace

// PyBullet builds a model of a multibody at its first use of inverse dynamics, with the masses of
// that moment. Inverse kinematics, Jacobians and stable PD control use it.
void exchange_dynamics_models(const World& w, Tables& t) {
  constexpr size_t body_array = 40, body_size = 1456;
  if (t.writing) build_models(w, t);
  Integers with_tree, fixed, with_pd_model;
  Addresses bodies;
  for (auto [place, tree] : models_in(w, w.data + tree_map)) {
    // PyBullet notes a tree that it could not build as null.
    Addresses own = tree ? w.elements(w.pointer(tree + 8) + body_array, body_size) : Addresses();
    with_tree.push_back(place);
    fixed.push_back(!own.empty() && w.integer(own[0] + joint_type) == 0);
    append(bodies, own);
  }
  std::vector<double> matrices;
  for (auto [place, model] : models_in(w, w.late_data + stable_pd_map)) {
    with_pd_model.push_back(place);
    for (Address at : {model + 48, model + 72}) {  // Eigen's: the data, the rows and the columns.
      append(matrices, w.view<double>(w.pointer(at), w.pointer(at + 8) * w.pointer(at + 16)));
    }
  }
  t.put("bodies with a tree", with_tree);
  t.put("bodies with a PD model", with_pd_model);
  t.put("trees with a fixed base", fixed);
  t.put("PD models", matrices);  // Only compared.
  t.rows("tree bodies", bodies);
}

// A built-in plugin applies the controllers of PD_CONTROL before each step.
void exchange_pd_controllers(const World& w, Tables& t) {
  constexpr size_t plugin_id = 4660, plugin_client = 176, plugin_state = 120, controller_size = 48;
  int id = w.integer(w.late_data + plugin_id);
  Address state = w.pointer(w.plugin_pool.handle(id) + plugin_state + 2 * string_growth());
  Address array = w.expect(state, "MyPDControlContainer") + 16;
  if (t.writing) w.resize(array, controller_size, t.count("PD controllers"));
  Addresses controllers = w.elements(array, controller_size), joints;
  t.rows("PD controllers", controllers);
  if (controllers.empty()) return;
  // The plugin has a client of its own, which learns of the bodies at each PD_CONTROL call.
  if (t.writing) {
    char no_arguments[4096] = {};  // At least the size of b3PluginArguments.
    w.call("_ZN15b3PluginManager20executePluginCommandEiPK17b3PluginArguments",
           {w.plugins, Address(id), Address(no_arguments)});
    return;
  }
  auto known = w.joints_known_to(w.data_of_client(w.pointer(w.plugin_pool.address + plugin_client)));
  for (Address each : controllers) {
    const Addresses& own = known[w.integer(each)];
    if (size_t link = w.integer(each + 4); link < own.size()) joints.push_back(own[link]);
  }
  t.rows("PD joints", joints);
}

}  // namespace simsnap::bullet

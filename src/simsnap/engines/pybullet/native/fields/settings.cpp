// The world's parameters, its collision filters, and what decides ids and their order.
#include <numeric>

#include "world.hpp"

namespace simsnap::bullet {
namespace {

constexpr size_t dispatch_info = 48, solver_info = 176, soft_world_info = 1048;
constexpr size_t filter_callback = 4176, solver_mode = 176;
// Cone friction, and warm starting for multibodies.
constexpr int settable_modes = 2048 | 4096;

void exchange_filters(const World& w, Tables& t) {
  constexpr std::string_view name = "collision filters";
  constexpr size_t filter_map = 8, filter_size = 20, enabled = 16;
  Address filter = w.expect(w.call("_ZN15b3PluginManager21getCollisionInterfaceEv", {w.plugins}),
                            "DefaultPluginCollisionInterface");
  if (!t.writing) {
    Addresses rules = w.elements(filter + filter_map + Memory::map_values, filter_size);
    std::ranges::sort(rules, {}, [&](Address rule) {
      return std::array{w.integer(rule), w.integer(rule + 8), w.integer(rule + 4), w.integer(rule + 12)};
    });
    return t.rows(name, rules);
  }
  for (size_t row = 0; row < t.count(name); ++row) {
    auto at = [&](size_t offset) { return Address(t.integer(name, row, offset)); };
    w.call("_ZN31DefaultPluginCollisionInterface28setBroadphaseCollisionFilterEiiiib",
           {filter, at(0), at(8), at(4), at(12), *t.member(name, row, enabled) != 0});
  }
}

void exchange_ids(const World& w, Tables& t) {
  Address bodies = w.client + Server::client_bodies;
  t.put("free body ids", w.bodies.free_ids());
  t.put("order of bodies", w.keys(bodies));
  // These three are only compared.
  t.put("free shape ids", w.shapes.free_ids());
  t.put("free user data ids", w.user_data.free_ids());
  t.put("texture count", Integers{int(w.textures.ids_in_use().size())});
  if (!t.writing) return;

  long highest = w.user_constraints.empty() ? 0 : w.user_constraints.rbegin()->first;
  require_within("server", w.integer(w.data + Server::next_constraint), highest + 1, 1L << 31);
  Integers free = t.indices("free body ids", INT_MIN, 1L << 31), named = free;
  append(named, w.body_ids);
  Integers all(w.grow_bodies(named.size()));
  std::iota(all.begin(), all.end(), 0);
  if (free.empty() || sorted(named) != all) damaged("free body ids", "does not fit the bodies");
  w.bodies.set_free_ids(free);
  Integers order = t.indices("order of bodies", INT_MIN, 1L << 31);
  if (sorted(order) != sorted(w.keys(bodies))) damaged("order of bodies", "does not fit the bodies");
  w.reorder(bodies, 8, order);
}

// The renderer draws in the order of its map. The table has that order in terms of the colliders.
void exchange_drawing(const World& w, Tables& t) {
  constexpr size_t key_in_renderer = 512;
  Address renderer = w.expect(w.call("_ZN15b3PluginManager18getRenderInterfaceEv", {w.plugins}),
                              "TinyRendererVisualShapeConverter");
  Address map = w.pointer(renderer + 8) + 8;
  Integers known = sorted(w.keys(map)), drawn;
  for (Address collider : w.colliders) {
    int key = w.integer(collider + key_in_renderer);
    if (std::ranges::binary_search(known, key)) drawn.push_back(key);
  }
  t.order_of_keys("order of drawing", map, 8, drawn);
}

}  // namespace

void exchange_settings(const World& w, Tables& t) {
  t.require_same_bits("solver info", {w.world + solver_info}, solver_mode, settable_modes);
  t.rows("server", {w.data});
  t.rows("server options", {w.late_data});
  t.rows("world", {w.world});
  bool is_soft = w.class_of(w.world) == "btSoftMultiBodyDynamicsWorld";
  t.rows("soft world", is_soft ? Addresses{w.world + soft_world_info} : Addresses());
  t.rows("dispatch", {w.world + dispatch_info});
  t.rows("solver info", {w.world + solver_info});
  t.rows("solver", {w.solver});
  t.rows("filter mode", {w.pointer(w.data + filter_callback)});
  Addresses joints;
  for (const auto& [id, own] : w.joints_known_to(w.client)) append(joints, own);
  t.rows("joints on the client", joints);
  exchange_filters(w, t);
  exchange_ids(w, t);
  exchange_drawing(w, t);
}

// Some commands read parts of the client's one buffer that only an earlier one wrote: under
// STABLE_PD_CONTROL, a joint that a call leaves out goes on with the gains found there. The buffer
// is made for shared memory, so it has no pointers. It comes last, since every call changes it.
void exchange_command_buffer(const World& w, Tables& t) {
  constexpr size_t arguments = 60, end = 30792;
  auto buffer = w.view<int>(w.client + arguments, (end - arguments) / sizeof(int));
  if (t.writing) {
    Integers places = t.indices("command places", 0, buffer.size());
    auto words = t.given<int>("command words", places.size());
    std::ranges::fill(buffer, 0);
    for (size_t i = 0; i < places.size(); ++i) buffer[places[i]] = words[i];
    return;
  }
  Integers places, words;
  for (size_t i = 0; i < buffer.size(); ++i) {
    if (buffer[i]) places.push_back(int(i)), words.push_back(buffer[i]);
  }
  t.put("command places", places);
  t.put("command words", words);
}

}  // namespace simsnap::bullet

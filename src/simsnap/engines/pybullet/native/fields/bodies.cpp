// Multibodies, their links, rigid bodies and collision objects.
#include "world.hpp"

namespace simsnap::bullet {
namespace {

constexpr size_t collision_flags = 408, place_in_world = 420, joint_feedback = 1104;
// Static, kinematic, soft contacts and friction anchors.
constexpr int settable_flags = 1 | 2 | 128 | 512;

void exchange_links(const World& w, Tables& t) {
  Addresses links, sensed;
  std::vector<std::pair<int, int>> joints;
  for (size_t i = 0; i < w.multibodies.size(); ++i) {
    append(links, w.links_of(w.multibodies[i]));
    for (int joint = 0; joints.size() < links.size();) joints.emplace_back(w.multibody_ids[i], joint++);
  }
  for (int link : t.writing ? t.indices("sensor links", 0, links.size()) : Integers()) {
    auto [body, joint] = joints[link];
    w.call_python("enableJointForceTorqueSensor",
                  Py_BuildValue("{sisi}", "bodyUniqueId", body, "jointIndex", joint));
  }
  for (Address link : links) {
    if (w.pointer(link + joint_feedback)) sensed.push_back(link);
  }
  t.put("sensor links", Places(links).of(sensed));
  t.rows("links", links);
  t.rows("sensors", w.follow(sensed, joint_feedback));
}

// Velocities, and what a step caches for the solver. A sleeping body's last from step to step.
void exchange_buffers(const World& w, Tables& t) {
  std::vector<std::span<double>> buffers;
  Addresses vectors;
  for (Address multibody : w.multibodies) {
    for (size_t array : {352, 384, 416}) buffers.push_back(w.items<double>(multibody + array));
    append(vectors, w.elements(multibody + 448, 32));
    for (Address matrix : w.elements(multibody + 480, 96)) {
      append(vectors, std::array{matrix, matrix + 32, matrix + 64});
    }
  }
  t.rows("multibody vectors", vectors);
  t.numbers("multibody buffers", buffers);
}

}  // namespace

void exchange_bodies(const World& w, Tables& t) {
  t.require_same_bits("colliders", w.colliders, collision_flags, settable_flags);
  exchange_links(w, t);
  t.rows("colliders", w.colliders);
  t.rows("rigid bodies", w.rigid_bodies);
  t.rows("multibodies", w.multibodies);
  exchange_buffers(w, t);
  Addresses shapes = w.follow(w.colliders, World::collider_shape);
  t.rows("shapes", shapes);
  std::erase_if(shapes, [&](Address each) { return w.class_of(each) != "btCompoundShape"; });
  t.rows("compound shapes", shapes);

  // Removing an object puts the last one in its place.
  Addresses listed = sorted(w.pointers(w.world + World::moving_body_array)), moving = w.rigid_bodies;
  std::erase_if(moving, [&](Address each) { return !std::ranges::binary_search(listed, each); });
  t.order("order of colliders", w.world + World::collider_array, w.colliders);
  t.order("order of multibodies", w.world + World::multibody_array, w.multibodies);
  t.order("order of rigid bodies", w.world + World::moving_body_array, moving);
  if (!t.writing) return;
  int place = 0;
  for (Address each : w.pointers(w.world + World::collider_array)) {
    w.integer(each + place_in_world) = place++;
  }
}

}  // namespace simsnap::bullet

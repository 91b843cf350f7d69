// The states that the user keeps with PyBullet's saveState: as much as restoreState reads.
#include <numeric>

#include "world.hpp"

namespace simsnap::bullet {
namespace {

constexpr size_t state_array = 3184, state_size = 16, most_states = 1 << 16;
// In btBulletFile.
constexpr size_t file_size = 936, file_flags = 536, owned_blocks = 904;
constexpr size_t multibody_list = 552, rigid_body_list = 648, manifold_list = 872;
constexpr int double_precision = 64;
// In the structs that those lists have.
constexpr size_t link_count = 168, first_link = 184, link_size = 896;
constexpr size_t joint_type = 652, joint_positions = 664, joint_velocities = 720;
constexpr size_t point_count = 1504, manifold_bodies[] = {1552, 1560};
constexpr size_t collider_size = 504, unique_id = 500;

Address allocate(const World& w, size_t size) {
  if (void* block = w.connection.heap.allocate(size)) return Address(block);
  throw std::bad_alloc();
}

// One saved state's btBulletFile.
struct File {
  Address address;
  Addresses blocks = {};

  Address add_block(const World& w, size_t size) { return blocks.emplace_back(allocate(w, size)); }
};

void make_empty_files(const World& w, Tables& t) {
  Integers kept = t.indices("saved states", 0, 2);
  require_within("saved states", int(std::ranges::count(kept, 1)), 0, most_states + 1);
  w.resize(w.data + state_array, state_size, kept.size());
  for (size_t i = 0; i < kept.size(); ++i) {
    Address state = w.element(w.data + state_array, state_size, i);
    w.pointer(state + 8) = 0;  // Its serializer, which is only ever deleted.
    Address file = w.pointer(state) = kept[i] ? allocate(w, file_size + 1) : 0;
    if (!file) continue;
    // It finds no file by the empty name that follows it.
    w.call("_ZN6bParse12btBulletFileC1EPKc", {file, file + file_size});
    w.integer(file + file_flags) = double_precision;
  }
}

// Gives the structs of all files' lists.
Addresses exchange_list(const World& w, Tables& t, std::vector<File>& files, const std::string& name,
                        size_t list, size_t size) {
  Integers counts;
  if (t.writing) {
    counts = t.indices(name + " in each", 0, 1L << 31, files.size());
    t.count(name, std::accumulate(counts.begin(), counts.end(), size_t(0)));
  }
  Addresses all;
  for (size_t i = 0; i < files.size(); ++i) {
    if (t.writing) {
      Addresses made(counts[i]);
      for (Address& each : made) each = files[i].add_block(w, size);
      w.set_pointers(files[i].address + list, made);
    } else {
      counts.push_back(int(w.length(files[i].address + list)));
    }
    append(all, w.pointers(files[i].address + list));
  }
  t.put(name + " in each", counts);
  t.rows(name, all);
  return all;
}

void exchange_links(const World& w, Tables& t, std::vector<File>& files) {
  Addresses links;
  for (File& file : files) {
    for (Address each : w.pointers(file.address + multibody_list)) {
      int count = w.integer(each + link_count);
      if (t.writing) {
        require_within("saved multibodies", count, 0, t.count("saved links") - links.size() + 1);
        w.pointer(each + first_link) = file.add_block(w, link_size * count);
      }
      for (int i = 0; i < count; ++i) links.push_back(w.pointer(each + first_link) + link_size * i);
    }
  }
  t.rows("saved links", links);
  // Bullet leaves unset the coordinates and velocities that a type of joint does not have.
  for (size_t row = 0; !t.writing && row < links.size(); ++row) {
    int type = w.integer(links[row] + joint_type), single = type == 0 || type == 1;
    int positions = type == 2 ? 4 : single, velocities = type == 2 ? 3 : single;
    std::memset(t.member("saved links", row, joint_positions) + 8 * positions, 0, 8 * (4 - positions));
    std::memset(t.member("saved links", row, joint_velocities) + 8 * velocities, 0, 8 * (3 - velocities));
  }
}

void exchange_manifolds(const World& w, Tables& t, std::vector<File>& files, Addresses having) {
  constexpr std::string_view name = "saved manifold proxies";
  Integers ids;
  const int* given = t.writing ? t.given<int>(name, 2 * having.size()).data() : nullptr;
  for (File& file : files) {
    for (Address manifold : w.pointers(file.address + manifold_list)) {
      require_within("saved manifolds", w.integer(manifold + point_count), 0, most_contact_points + 1);
      for (size_t end : manifold_bodies) {
        Address& collider = w.pointer(manifold + end);
        if (t.writing) {
          collider = file.add_block(w, collider_size);
          w.integer(collider + unique_id) = *given++;
          continue;
        }
        // The pointer is a key of the file's until the first restoreState replaces it.
        Address found = w.call("_ZN6bParse5bFile14findLibPointerEPv", {file.address, collider});
        ids.push_back(w.integer((found ? found : collider) + unique_id));
      }
    }
  }
  t.put(name, ids);
  for (int index = 0; index < most_contact_points; ++index) {
    std::erase_if(having, [&](Address each) { return w.integer(each + point_count) <= index; });
    t.rows("saved points " + std::to_string(index), having);
  }
}

}  // namespace

void exchange_saved_states(const World& w, Tables& t) {
  if (t.writing) make_empty_files(w, t);
  std::vector<File> files;
  Integers kept;
  for (Address file : w.follow(w.elements(w.data + state_array, state_size), 0)) {
    if (kept.emplace_back(file != 0)) files.push_back({file});
  }
  t.put("saved states", kept);
  exchange_list(w, t, files, "saved multibodies", multibody_list, 200);
  exchange_list(w, t, files, "saved rigid bodies", rigid_body_list, 968);
  exchange_links(w, t, files);
  exchange_manifolds(w, t, files, exchange_list(w, t, files, "saved manifolds", manifold_list, 1568));
  if (!t.writing) return;
  for (const File& file : files) w.set_pointers(file.address + owned_blocks, file.blocks);
}

}  // namespace simsnap::bullet

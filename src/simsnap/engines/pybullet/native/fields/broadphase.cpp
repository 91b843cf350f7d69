// btDbvtBroadphase: a proxy for each collider, two trees of boxes, and three stages.
#include "world.hpp"

namespace simsnap::bullet {
namespace {

// The tree of moving proxies and that of resting ones. Stages 0 and 1 move; stage 2 rests.
constexpr size_t trees[] = {8, 72}, stage_roots[] = {136, 144, 152}, leaf_count = 20;
constexpr int resting = 2;
constexpr size_t current_stage = 176, counters[] = {192, 196, 220}, last_id = 224;
// In a proxy.
constexpr size_t unique_id = 16, leaf = 88, previous = 96, next = 104, stage = 112;
// In a node. A leaf has its proxy in place of a first child, and no second one.
constexpr size_t parent = 64, first = 72, second = 80, node_size = 88;
constexpr int branch = -1;

// Of both trees, each node before its children.
Addresses nodes_of(const World& w) {
  Addresses found, left{w.pointer(w.broadphase + trees[1]), w.pointer(w.broadphase + trees[0])};
  for (std::erase(left, 0); !left.empty();) {
    Address node = found.emplace_back(left.back());
    left.pop_back();
    if (Address child = w.pointer(node + second)) append(left, std::array{child, w.pointer(node + first)});
  }
  return found;
}

void read_links(const World& w, Tables& t) {
  Places places(w.proxies);
  Integers staged, kinds;
  for (size_t root : stage_roots) {
    Address proxy = w.pointer(w.broadphase + root);
    for (; proxy; proxy = w.pointer(proxy + next)) staged.push_back(places[proxy]);
  }
  for (Address node : nodes_of(w)) {
    kinds.push_back(w.pointer(node + second) ? branch : places[w.pointer(node + first)]);
  }
  t.put("order of proxies", staged);
  t.put("tree nodes", kinds);
}

void check_numbers(const World& w) {
  require_within("broadphase", w.integer(w.broadphase + current_stage), 0, resting);
  for (size_t each : counters) require_within("broadphase", w.integer(w.broadphase + each), 0, 1 << 30);
  Integers ids;
  for (Address proxy : w.proxies) {
    ids.push_back(w.integer(proxy + unique_id));
    require_within("proxies", ids.back(), 1, w.integer(w.broadphase + last_id) + 1L);
    require_within("proxies", w.integer(proxy + stage), 0, resting + 1);
  }
  require_distinct("proxies", ids);
}

void write_stages(const World& w, const Integers& order) {
  for (int each = 0; each <= resting; ++each) {
    Address last = 0, link = w.broadphase + stage_roots[each];
    for (int place : order) {
      Address proxy = w.proxies[place];
      if (w.integer(proxy + stage) != each) continue;
      w.pointer(std::exchange(link, proxy + next)) = proxy;
      w.pointer(proxy + previous) = std::exchange(last, proxy);
    }
    w.pointer(link) = 0;
  }
}

size_t node_count(size_t leaves) { return leaves ? 2 * leaves - 1 : 0; }

void write_tree(const World& w, bool rests, size_t leaves, std::span<const int> kinds) {
  Address root = w.broadphase + trees[rests];
  w.integer(root + leaf_count) = int(leaves);
  w.pointer(root) = 0;
  std::vector<std::pair<Address, Address>> open_slots(leaves > 0, {0, root});
  for (int kind : kinds) {
    if (open_slots.empty()) damaged("tree nodes", "is not a tree");
    auto [above, slot] = open_slots.back();
    open_slots.pop_back();
    Address node = w.pointer(slot) = w.allocate(node_size);
    w.pointer(node + parent) = above;
    if (kind == branch) {
      open_slots.insert(open_slots.end(), {{node, node + second}, {node, node + first}});
      continue;
    }
    Address proxy = w.pointer(node + first) = w.proxies[kind];
    w.pointer(proxy + leaf) = node;
    if ((w.integer(proxy + stage) == resting) != rests) {
      damaged("tree nodes", "has a proxy in the wrong tree");
    }
  }
  if (!open_slots.empty()) damaged("tree nodes", "is not a tree");
}

void write_links(const World& w, Tables& t) {
  check_numbers(w);
  write_stages(w, t.permutation("order of proxies", w.proxies.size()));
  size_t moving = 0, all = w.proxies.size();
  for (Address proxy : w.proxies) moving += w.integer(proxy + stage) != resting;
  size_t split = node_count(moving);
  Integers kinds = t.indices("tree nodes", branch, all, split + node_count(all - moving)), leaves = kinds;
  std::erase(leaves, branch);
  require_distinct("tree nodes", leaves);
  for (Address node : nodes_of(w)) w.free(node);
  write_tree(w, false, moving, std::span(kinds).first(split));
  write_tree(w, true, all - moving, std::span(kinds).subspan(split));
}

}  // namespace

// For writing, the pair cache must be empty, since it hashes the proxies' ids.
void exchange_broadphase(const World& w, Tables& t) {
  t.rows("broadphase", {w.broadphase});
  t.rows("proxies", w.proxies);
  t.writing ? write_links(w, t) : read_links(w, t);
  t.rows("trees", {w.broadphase + trees[0], w.broadphase + trees[1]});
  t.rows("tree boxes", nodes_of(w));
}

}  // namespace simsnap::bullet

// Overlapping pairs, their collision algorithms, and the manifolds of contact points.
// Bullet itself makes each algorithm again, so a file cannot choose one that misfits the shapes.
#include "world.hpp"

namespace simsnap::bullet {
namespace {

// The rows of two tables.
struct Pair {
  int colliders[2], has_algorithm;
};
// Each is followed by those below it. `parts` are the child shapes that it is about, or -1.
struct Algorithm {
  int parts[2], kind, manifold, below, revisions[3];
};

// An algorithm's class, and its offsets.
struct Kind {
  std::string_view name;
  size_t manifold = 0, owns_manifold = 0;  // Without that flag, it always has one.
  int compounds = 0;
};
constexpr Kind kinds[] = {{"btEmptyAlgorithm"},
                          {"btConvexConvexAlgorithm", 96, 88},
                          {"btConvexPlaneCollisionAlgorithm", 24, 16},
                          {"btSphereSphereCollisionAlgorithm", 24, 16},
                          {"btBoxBoxCollisionAlgorithm", 24, 16},
                          {"btConvexConcaveCollisionAlgorithm", 144},
                          {"btCompoundCollisionAlgorithm", 0, 0, 1},
                          {"btCompoundCompoundCollisionAlgorithm", 0, 0, 2}};
// An algorithm for one compound has the first of these, and one for two has all.
constexpr size_t revisions[] = {132, 176, 180};

constexpr size_t pair_array = 8, pair_size = 32, pair_algorithm = 16;
constexpr size_t manifold_array = 16, predictive_manifolds = 632;
constexpr size_t first_point = 8, point_size = 376, manifold_bodies[] = {1512, 1520},
                 point_count = 1528, place_in_dispatcher = 1560;
constexpr size_t child_algorithms = 80, child_cache = 136, child_pair_size = 16;
constexpr size_t children = 32, child_size = 160, child_shape = 128;

int kind_of(const World& w, Address algorithm) {
  auto* found = std::ranges::find(kinds, w.class_of(algorithm), &Kind::name);
  if (found == std::end(kinds)) w.expect(algorithm, {});
  return int(found - kinds);
}

void read_algorithm(const World& w, Address algorithm, int part, int other_part,
                    const Places& manifolds, std::vector<Algorithm>& rows) {
  size_t own = rows.size();
  Algorithm& row = rows.emplace_back(Algorithm{{part, other_part}, kind_of(w, algorithm), -1, 0, {}});
  const Kind& kind = kinds[row.kind];
  if (kind.manifold) row.manifold = manifolds[w.pointer(algorithm + kind.manifold)];
  for (int i = 0; i < 2 * kind.compounds - 1; ++i) row.revisions[i] = w.integer(algorithm + revisions[i]);
  auto add_child = [&](Address child, int first, int second) {
    ++rows[own].below;
    read_algorithm(w, child, first, second, manifolds, rows);
  };
  if (!kind.compounds) return;
  auto slots = w.items<Address>(algorithm + child_algorithms);
  for (size_t i = 0; i < slots.size(); ++i) {
    if (slots[i]) add_child(slots[i], int(i), -1);
  }
  if (kind.compounds == 1) return;
  for (Address pair : w.elements(w.pointer(algorithm + child_cache) + pair_array, child_pair_size)) {
    add_child(w.pointer(pair + 8), w.integer(pair), w.integer(pair + 4));
  }
}

void read_pairs(const World& w, Tables& t) {
  Addresses manifolds = w.pointers(w.dispatcher + manifold_array), bodies;
  Places proxies(w.proxies), places(manifolds);
  std::vector<Pair> pairs;
  std::vector<Algorithm> algorithms;
  for (Address pair : w.elements(w.pair_cache + pair_array, pair_size)) {
    Address algorithm = w.pointer(pair + pair_algorithm);
    pairs.push_back({{proxies[w.pointer(pair)], proxies[w.pointer(pair + 8)]}, algorithm != 0});
    if (algorithm) read_algorithm(w, algorithm, -1, -1, places, algorithms);
  }
  for (Address manifold : manifolds) {
    for (size_t body : manifold_bodies) bodies.push_back(w.pointer(manifold + body));
  }
  t.put("pairs", pairs);
  t.put("algorithms", algorithms);
  t.put("manifold colliders", Places(w.colliders).of(bodies));
  t.put("predictive manifolds", places.of(w.pointers(w.world + predictive_manifolds)));
}

// Makes the pairs again, in a world that has none.
class PairWriter {
 public:
  PairWriter(const World& world, Tables& t)
      : w(world), algorithms_(t.given<Algorithm>("algorithms")), manifolds_(t.count("manifolds")) {
    for (int end : t.indices("manifold colliders", 0, w.colliders.size(), 2 * manifolds_.size())) {
      touching_.push_back(w.colliders[end]);
    }
    for (const Pair& pair : t.given<Pair>("pairs")) add_pair(pair);
    Addresses predictive;
    for (int place : t.indices("predictive manifolds", 0, manifolds_.size())) {
      predictive.push_back(claim(place, 0));
    }
    w.set_pointers(w.world + predictive_manifolds, predictive);
    if (std::ranges::count(manifolds_, 0)) damaged("manifolds", "has one that belongs to no pair");
    w.set_pointers(w.dispatcher + manifold_array, manifolds_);
    for (size_t i = 0; i < manifolds_.size(); ++i) w.integer(manifolds_[i] + place_in_dispatcher) = int(i);
  }

 private:
  // btCollisionObjectWrapper.
  struct Side {
    Address parent = 0, shape, collider, transform = collider + 8, unused[2] = {};
  };

  void add_pair(const Pair& row) {
    auto [first, second] = row.colliders;
    for (int end : row.colliders) require_within("pairs", end, 0, w.colliders.size());
    if (first == second) damaged("pairs", "names something twice");
    size_t before = w.length(w.pair_cache + pair_array);
    Address pair = w.call("_ZN28btHashedOverlappingPairCache15internalAddPairEP17btBroadphaseProxyS1_",
                          {w.pair_cache, w.proxies[first], w.proxies[second]});
    if (w.length(w.pair_cache + pair_array) == before || w.pointer(pair) != w.proxies[first]) {
      damaged("pairs", "has one twice, or the wrong way round");
    }
    auto side = [&](Address collider) {
      return Side{.shape = w.pointer(collider + World::collider_shape), .collider = collider};
    };
    if (!row.has_algorithm) return;
    w.pointer(pair + pair_algorithm) = build(side(w.colliders[first]), side(w.colliders[second]));
  }

  // Lets `manifold`, or else a new one, be the one at `place`.
  Address claim(int place, Address manifold) {
    if (manifolds_[place]) damaged("manifolds", "has one with two owners");
    const Address* bodies = &touching_[2 * place];
    if (!manifold) {
      manifold = w.call("_ZN21btCollisionDispatcher14getNewManifoldEPK17btCollisionObjectS2_",
                        {w.dispatcher, bodies[0], bodies[1]});
    }
    for (int end : {0, 1}) w.pointer(manifold + manifold_bodies[end]) = bodies[end];
    return manifolds_[place] = manifold;
  }

  const Algorithm& next_row() const {
    if (algorithms_.empty()) damaged("algorithms", "ends too soon");
    return algorithms_.front();
  }

  Address build(const Side& first, const Side& second) {
    constexpr Address for_contact_points = 1;
    const Algorithm& row = next_row();
    algorithms_ = algorithms_.subspan(1);
    Address algorithm = w.call(
        "_ZN21btCollisionDispatcher13findAlgorithmEPK24btCollisionObjectWrapperS2_"
        "P20btPersistentManifold22ebtDispatcherQueryType",
        {w.dispatcher, Address(&first), Address(&second), 0, for_contact_points});
    if (kind_of(w, algorithm) != row.kind) damaged("algorithms", "has one that does not fit its shapes");
    const Kind& kind = kinds[row.kind];
    for (int i = 0; i < 2 * kind.compounds - 1; ++i) w.integer(algorithm + revisions[i]) = row.revisions[i];
    if (kind.manifold) give_manifold(algorithm, kind, row.manifold, {first.collider, second.collider});
    if (kind.compounds) add_children(algorithm, kind, row.below, first, second);
    return algorithm;
  }

  // Some algorithms make theirs at once, and others when they first run.
  void give_manifold(Address algorithm, const Kind& kind, int place, std::array<Address, 2> ends) {
    Address& manifold = w.pointer(algorithm + kind.manifold);
    if (place == -1 && kind.owns_manifold) {
      if (manifold) {
        w.call("_ZN21btCollisionDispatcher15releaseManifoldEP20btPersistentManifold",
               {w.dispatcher, std::exchange(manifold, 0)});
      }
    } else if (size_t(place) < manifolds_.size() &&
               std::is_permutation(ends.begin(), ends.end(), &touching_[2 * place])) {
      manifold = claim(place, manifold);
    } else {
      damaged("algorithms", "names a manifold of other bodies");
    }
    if (kind.owns_manifold) w.flag(algorithm + kind.owns_manifold) = manifold;
  }

  void add_children(Address algorithm, const Kind& kind, int count, Side first, Side second) {
    Addresses slots = w.elements(algorithm + child_algorithms, 8);
    for (Address slot : slots) {  // A compound without a tree starts with one for every child.
      Address child = std::exchange(w.pointer(slot), 0);
      if (!child) continue;
      w.call_method(child, "D1");
      w.call("_ZN21btCollisionDispatcher22freeCollisionAlgorithmEPv", {w.dispatcher, child});
    }
    if (w.class_of(first.shape) != "btCompoundShape") std::swap(first, second);
    while (count-- > 0) {
      auto [part, other_part] = next_row().parts;
      bool of_both = kind.compounds == 2 && other_part != -1;
      Side side = child_of(first, part), other = of_both ? child_of(second, other_part) : second;
      Address slot = !of_both ? slots.at(part)
                              : 8 + w.call("_ZN23btHashedSimplePairCache15internalAddPairEii",
                                           {w.pointer(algorithm + child_cache), Address(part),
                                            Address(other_part)});
      if (w.pointer(slot)) damaged("algorithms", "has two for the same shapes");
      w.pointer(slot) = build(side, other);
    }
  }

  Side child_of(Side compound, int part) const {
    Address array = w.expect(compound.shape, "btCompoundShape") + children;
    if (size_t(part) >= w.length(array)) damaged("algorithms", "names a child shape that does not exist");
    compound.shape = w.pointer(w.element(array, child_size, part) + child_shape);
    return compound;
  }

  const World& w;
  std::span<const Algorithm> algorithms_;
  Addresses manifolds_, touching_;
};

}  // namespace

// Removing the pairs removes their algorithms and manifolds.
void clear_contacts(const World& w) {
  for (size_t left = w.length(w.pair_cache + pair_array); left--;) {
    Address pair = w.element(w.pair_cache + pair_array, pair_size, left);
    w.call("_ZN28btHashedOverlappingPairCache21removeOverlappingPairEP17btBroadphaseProxyS1_P12btDispatcher",
           {w.pair_cache, w.pointer(pair), w.pointer(pair + 8), w.dispatcher});
  }
  if (w.length(w.dispatcher + manifold_array)) throw Unreachable("a contact manifold belongs to no pair");
}

void exchange_contacts(const World& w, Tables& t) {
  t.writing ? void(PairWriter(w, t)) : read_pairs(w, t);
  Addresses manifolds = w.pointers(w.dispatcher + manifold_array), points;
  t.rows("manifolds", manifolds);
  for (Address manifold : manifolds) {
    int count = w.integer(manifold + point_count);
    require_within("manifolds", count, 0, most_contact_points + 1);
    for (int i = 0; i < count; ++i) points.push_back(manifold + first_point + point_size * i);
  }
  t.rows("points", points);
}

}  // namespace simsnap::bullet

#include "world.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "calls.hpp"

namespace nb = nanobind;

namespace simsnap::box2d {
namespace {

// A chunk, or with a block size of zero the world's own object.
struct Territory {
  size_t size;
  int32_t block_size;
  World* world;
};

struct Tables {
  std::unordered_map<void*, World> worlds;
  std::map<const char*, Territory> territories;
  // Proxies are looked up in runs that share a chunk.
  const std::pair<const char* const, Territory>* last_found = nullptr;
};

Tables& tables() {
  static auto* all = new Tables;
  return *all;
}

const std::pair<const char* const, Territory>* territory_at(const void* pointer) {
  auto* address = static_cast<const char*>(pointer);
  auto has_address = [&](const auto& territory) {
    return territory.first <= address && address < territory.first + territory.second.size;
  };
  Tables& all = tables();
  if (all.last_found && has_address(*all.last_found)) return all.last_found;
  auto after = all.territories.upper_bound(address);
  if (after == all.territories.begin() || !has_address(*--after)) return nullptr;
  return all.last_found = &*after;
}

PyObject* engine_destroy;

}  // namespace

World::World(nb::handle owner, EngineWorld& live) : owner_(owner), live_(live) {
  tables().territories[reinterpret_cast<char*>(&live)] = {sizeof live, 0, this};
}

void World::watch_destruction(const ProxyClass& cls) {
  static PyMethodDef method = {"delete_b2World", destroy, METH_O, nullptr};
  if (engine_destroy) return;
  SwigClass& proxies = *cls.type->proxies;
  if (proxies.destroy_takes_tuple || !PyCFunction_Check(proxies.destroy)) {
    throw Unconfirmed("it destroys worlds in an unknown way");
  }
  PyObject* hook = PyCFunction_New(&method, nullptr);
  if (!hook) throw nb::python_error();
  engine_destroy = std::exchange(proxies.destroy, hook);
}

PyObject* World::destroy(PyObject*, PyObject* pointer) {
  std::vector<nb::object> user_data;  // Released last, since that may run any finalizer.
  NoCollection paused;
  auto found = tables().worlds.find(reinterpret_cast<SwigPointer*>(pointer)->address);
  if (found != tables().worlds.end()) {
    World& world = found->second;
    if (world.was_rebuilt_) {
      for (PyObject* each : user_data_in(world.live_)) user_data.push_back(nb::steal(each));
    }
    hand_out_new_proxies();
    for (const Watchlist* list : {&world.arrivals_, &world.proxies_}) {
      list->each([](const Watched& watched, PyObject* proxy) { cut_loose(proxy, *watched.cls); });
    }
    for (const Chunk& chunk : std::span(world.live_.allocator.chunks, world.listed_chunks_)) {
      tables().territories.erase(chunk.blocks);
    }
    tables().territories.erase(reinterpret_cast<char*>(&world.live_));
    tables().last_found = nullptr;
    tables().worlds.erase(found);
  }
  // Called as SWIG calls it: `pointer` is being deallocated, and must not be counted again.
  return PyCFunction_GET_FUNCTION(engine_destroy)(PyCFunction_GET_SELF(engine_destroy), pointer);
}

World& World::of(nb::handle owner) {
  NoCollection paused;
  void* address = pointer_of(owner).address;
  return tables()
      .worlds.try_emplace(address, owner, *static_cast<EngineWorld*>(address))
      .first->second;
}

void World::list_chunks() {
  for (; listed_chunks_ < live_.allocator.chunk_count; ++listed_chunks_) {
    const Chunk& chunk = live_.allocator.chunks[listed_chunks_];
    tables().territories[chunk.blocks] = {chunk_size, chunk.block_size, this};
  }
}

World* World::containing(const void* address) {
  auto* territory = territory_at(address);
  if (!territory) {
    for (auto& [_, world] : tables().worlds) world.list_chunks();
    territory = territory_at(address);
  }
  return territory ? territory->second.world : nullptr;
}

void* World::block_at(const void* address) const {
  auto* territory = territory_at(address);
  if (!territory || !territory->second.block_size) return nullptr;
  size_t offset = static_cast<const char*>(address) - territory->first;
  return const_cast<char*>(territory->first) + offset - offset % territory->second.block_size;
}

void World::hand_out_new_proxies() {
  if (new_proxies().empty()) return;
  for (Watched& watched : new_proxies().take()) {
    PyObject* proxy = watched.proxy();
    if (!proxy) continue;
    SwigPointer* pointer = find_pointer(proxy);
    if (!pointer) {
      new_proxies().add(std::move(watched));  // SWIG is still making it.
    } else if (World* world = pointer->owns ? nullptr : containing(pointer->address)) {
      world->arrivals_.add(std::move(watched));
    }
  }
}

bool World::is_in_use(const Watched& watched, PyObject* proxy, const Census& census,
                      const Strays& strays) const {
  if (!watched.serial || std::ranges::binary_search(strays, watched.serial)) return true;
  SwigPointer* pointer = find_pointer(proxy);
  return pointer && census.serial_at(block_at(pointer->address)) == watched.serial;
}

// Takes in what the user did since the last save or restore.
void World::catch_up() {
  auto before = std::exchange(census_, Census::take(live_, census_));
  bool strays_changed = before != census_;
  hand_out_new_proxies();
  for (Watched& watched : arrivals_.take()) {
    SwigPointer* pointer = watched.proxy() ? find_pointer(watched.proxy()) : nullptr;
    if (!pointer) continue;
    if (void* block = block_at(pointer->address)) {
      watched.serial = census_->serial_at(block);
      strays_changed |= !watched.serial;
      if (!watched.serial) watched.serial = new_serial();
    }
    proxies_.add(std::move(watched));
  }
  if (!strays_changed) return;
  Strays strays;
  proxies_.each([&](const Watched& watched, PyObject* proxy) {
    SwigPointer* pointer = find_pointer(proxy);
    if (pointer && !is_retired(*pointer) && !is_in_use(watched, proxy, *census_, {})) {
      strays.push_back(watched.serial);
    }
  });
  std::ranges::sort(strays);
  if (strays != *strays_) strays_ = std::make_shared<Strays>(std::move(strays));
}

// Makes proxies and reference counts agree with the memory, which has just been replaced.
void World::become(std::shared_ptr<const Census> census, std::shared_ptr<const Strays> strays) {
  if (census == census_ && strays == strays_) return;
  auto before = std::exchange(census_, std::move(census));
  strays_ = std::move(strays);
  proxies_.each([&](const Watched& watched, PyObject* proxy) {
    set_retired(proxy, *watched.cls, !is_in_use(watched, proxy, *census_, *strays_));
  });
  if (before == census_) return;
  for (const Part& part : census_->parts) Py_XINCREF(part.user_data);
  // Last, since it may run any finalizer.
  for (const Part& part : before->parts) Py_XDECREF(part.user_data);
}

void World::refuse_if_busy() const {
  // An exception in a callback leaves the world locked for good, and a restore is the way out.
  if (is_in_a_call(*this) || (live_.header.is_locked() && !saw_failed_step_)) {
    throw Unsupported(
        "this b2World is in the middle of a step or another call that runs callbacks; "
        "save and restore between such calls");
  }
}

State World::save() {
  refuse_if_busy();
  NoCollection paused;
  catch_up();
  latest_ = std::make_shared<Memory>(live_, census_, latest_.get());
  return {serial_, latest_, strays_};
}

void World::restore(const State& state) {
  if (state.world != serial_)
    throw Unsupported("this b2World was constructed again since the save");
  refuse_if_busy();
  NoCollection paused;
  catch_up();
  state.memory->restore(live_, *census_);
  latest_ = state.memory;
  become(state.memory->census, state.strays);
}

void World::rebuild(Contents& wanted, Contents present) {
  refuse_if_busy();
  NoCollection paused;
  catch_up();
  box2d::rebuild(live_, wanted, std::move(present));
  was_rebuilt_ = true;
  become(Census::take(live_, census_), std::make_shared<Strays>());
}

nb::list World::retired_in(const State& state) {
  NoCollection paused;
  nb::list retired;
  proxies_.each([&](const Watched& watched, PyObject* proxy) {
    if (!is_in_use(watched, proxy, *state.memory->census, *state.strays)) {
      retired.append(nb::handle(proxy));
    }
  });
  return retired;
}

}  // namespace simsnap::box2d

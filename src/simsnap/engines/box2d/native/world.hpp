// What is kept beside each of the engine's worlds: its census and the proxies into it.
#pragma once

#include <memory>
#include <unordered_set>
#include <vector>

#include "contents.hpp"
#include "proxies.hpp"

namespace simsnap::box2d {

// The serials, sorted, of the proxies that are in use though no part of the census is theirs:
// those of contacts, and of parts that the user destroyed.
using Strays = std::vector<Serial>;

struct State {
  Serial world;
  std::shared_ptr<const Memory> memory;
  std::shared_ptr<const Strays> strays;

  Contents contents() const { return read_contents(memory->header, memory.get()); }
};

// Where the parts of another world went, in the latest transfer from it.
struct Relocation {
  struct Part {
    char *from, *to;
    size_t size;
    std::string_view classname;
  };

  // Sorted by `from`.
  std::vector<Part> parts;
  // The proxies that were retired at the save, whatever had their addresses then.
  std::unordered_set<PyObject*> retired;
};

class World {
 public:
  // Starts to notice the end of each world of this class.
  static void watch_destruction(const ProxyClass& cls);
  // `owner` is the proxy that owns the world.
  static World& of(nanobind::handle owner);
  // The world that has `address` in itself or in one of its chunks, or null.
  static World* containing(const void* address);

  // None while the owner is being collected.
  nanobind::object owner() const { return referent(owner_); }
  EngineWorld& live() const { return live_; }
  void refuse_if_busy() const;
  void note_failed_step() { saw_failed_step_ = true; }

  State save();
  void restore(const State& state);
  Contents contents() const { return read_contents(live_.header, nullptr); }
  // See `box2d::rebuild`.
  void rebuild(Contents& wanted, Contents present);

  // The proxies that restoring `state` would retire.
  nanobind::list retired_in(const State& state);

  World(nanobind::handle owner, EngineWorld& live);

  Relocation relocation;

 private:
  static PyObject* destroy(PyObject*, PyObject* pointer);
  static void hand_out_new_proxies();

  void list_chunks();
  void* block_at(const void* address) const;
  void catch_up();
  void become(std::shared_ptr<const Census> census, std::shared_ptr<const Strays> strays);
  bool is_in_use(const Watched& watched, PyObject* proxy, const Census& census,
                 const Strays& strays) const;

  const Serial serial_ = new_serial();
  nanobind::weakref owner_;
  EngineWorld& live_;
  int32_t listed_chunks_ = 0;
  // Until a step is seen to fail, a lock may be that of one begun before calls were watched.
  bool saw_failed_step_ = false;
  // The binding never releases the user data of a world that goes. We release what we put there.
  bool was_rebuilt_ = false;
  std::shared_ptr<const Census> census_;
  std::shared_ptr<const Strays> strays_ = std::make_shared<Strays>();
  // The latest saved or restored, for the next save to share pages with.
  std::shared_ptr<const Memory> latest_;
  // Proxies before and after they are given the serial of their part.
  Watchlist arrivals_, proxies_;
};

}  // namespace simsnap::box2d

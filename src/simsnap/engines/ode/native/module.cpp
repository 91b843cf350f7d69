#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include <cstring>

#include "bytes.hpp"
#include "scenery.hpp"
#include "wrappers.hpp"

namespace nb = nanobind;
using namespace simsnap;
using namespace simsnap::ode;

namespace {

using Addresses = nb::ndarray<const uint64_t, nb::ndim<1>, nb::c_contig>;
using Rows = nb::ndarray<uint8_t, nb::ndim<2>, nb::c_contig>;
using Named = std::pair<uintptr_t, int>;

void* at(uintptr_t address) { return reinterpret_cast<void*>(address); }

Member member(Named named) {
  return named.first ? Member(&block_of(at(named.first)), Kind(named.second)) : Member();
}

void bind_engine(nb::module_& module) {
  nb::class_<Engine>(module, "Engine")
      // Never freed: ODE goes on calling the handlers while Python shuts down.
      .def_static(
          "watch",
          [](const std::string& path, std::vector<size_t> sizes) {
            return new Engine(Library::at(path), std::move(sizes));
          },
          nb::rv_policy::reference)
      .def_rw("angle_widths", &Engine::angle_widths)
      .def("add_group",
           [](Engine& engine, uintptr_t group) {
             auto lock = lock_blocks();
             std::erase_if(engine.groups, [&](const Watched& known) {
               return known.block->address == at(group) || (!known.alive() && !known.block->pins);
             });
             engine.groups.emplace_back(&block_of(at(group)));
           })
      .def("retire",
           [](Engine& engine, uintptr_t address, int kind, bool disposable) {
             auto lock = lock_blocks();
             engine.retire(at(address), Kind(kind), tick(), disposable ? 0 : never);
           })
      .def("dispose",
           [](Engine& engine) {
             auto lock = lock_blocks();
             engine.dispose();
           })
      .def("restore_seed",
           [](Engine& engine, uintptr_t world, unsigned long seed) {
             auto lock = lock_blocks();
             engine.seed.restore(static_cast<World*>(at(world)), seed);
           })
      .def("separate_seed",
           [](Engine& engine, uintptr_t world, uintptr_t sibling, unsigned long seed) {
             auto lock = lock_blocks();
             engine.seed.separate(at(world), at(sibling), seed);
           })
      .def("world_around", [](Engine&, uintptr_t geom) {
        return uintptr_t(world_around(static_cast<Geom*>(at(geom))));
      });
}

void bind_scene(nb::module_& module) {
  nb::class_<State>(module, "State")
      .def_ro("seed", &State::seed)
      .def_ro("has_strangers", &State::has_strangers)
      .def("require_still_scenery",
           [](const State& state) {
             if (state.scenery_had_changed) throw Unsupported(changed_scenery);
           })
      .def("feedback",
           [](const State& state) {
             nb::dict forces;
             for (auto& each : state.feedback) {
               forces[nb::int_(uintptr_t(each.joint->address))] = to_bytes(each.forces);
             }
             return forces;
           })
      .def_prop_ro("roots",
                   [](const State& state) {
                     std::vector<uintptr_t> roots;
                     for (auto& root : state.roots)
                       roots.push_back(root.block ? uintptr_t(root.block->address) : 0);
                     return roots;
                   })
      .def("objects",
           [](const State& state) {
             std::vector<std::tuple<uintptr_t, int, int>> objects;
             for (auto& each : state.objects) {
               objects.emplace_back(uintptr_t(each.address), int(each.kind), each.identity);
             }
             return objects;
           })
      .def("addresses",
           [](const State& state, int first, int last) {
             std::vector<uintptr_t> found;
             for (auto& each : state.objects) {
               if (each.kind >= Kind(first) && each.kind <= Kind(last))
                 found.push_back(uintptr_t(each.address));
             }
             return found;
           })
      .def("contents",
           [](const State& state, size_t index) {
             const auto& object = state.objects.at(index);
             return nb::bytes(&state.bytes[object.offset], object.size);
           })
      .def("buffers", [](const State& state, size_t index) {
        const auto& object = state.objects.at(index);
        nb::list buffers;
        for (size_t i = 0; i < object.buffer_count; ++i) {
          buffers.append(to_bytes(state.contents(state.buffers[object.first_buffer + i])));
        }
        return buffers;
      });

  nb::class_<Scene>(module, "Scene")
      .def(nb::init<Engine&, bool>())
      .def("set_roots",
           [](Scene& scene, const std::vector<Named>& roots) {
             auto lock = lock_blocks();
             scene.roots.clear();
             for (Named root : roots) scene.roots.push_back(member(root));
           })
      .def("add_stray",
           [](Scene& scene, uintptr_t address, int kind) {
             auto lock = lock_blocks();
             scene.strays.push_back(member({address, kind}));
             scene.strays.back().block->retired = 0;
           })
      .def("set_strays",
           [](Scene& scene, const std::vector<Named>& objects) {
             auto lock = lock_blocks();
             scene.strays.clear();
             for (Named each : objects) {
               if (can_stray(Kind(each.second))) scene.strays.push_back(member(each));
             }
           })
      .def("save", &Scene::save)
      .def("ready", &Scene::ready)
      .def("restore", &Scene::restore);
}

void bind_blocks(nb::module_& module) {
  module.def("watch_meetings",
             [](const std::string& path) { watch_meetings(Library::at(path)); });
  module.def("block_status", [](uintptr_t address) -> std::optional<std::pair<bool, size_t>> {
    auto lock = lock_blocks();
    const Block* block = find_block(at(address));
    if (!block) return std::nullopt;
    return std::pair(block->alive, block->size);
  });
  module.def("birth_of", [](uintptr_t address) {
    auto lock = lock_blocks();
    const Block* block = find_block(at(address));
    return block && block->alive ? block->birth : 0;
  });
  module.def("gone_by", [](const State& state) {
    auto lock = lock_blocks();
    std::vector<uintptr_t> gone;
    for (const Block& block : all_blocks()) {
      if (!block.alive || block.retired || block.birth > state.taken) {
        gone.push_back(uintptr_t(block.address));
      }
    }
    return gone;
  });
  module.def("set_identity", [](uintptr_t address, int32_t identity) {
    auto lock = lock_blocks();
    // A joint in a group has no block of its own.
    if (Block* block = find_block(at(address))) block->identity = identity;
  });
  module.def("has_copies", [](uintptr_t address) {
    auto lock = lock_blocks();
    const auto& assets = block_of(at(address)).assets;
    return assets && !assets->copies.empty();
  });
  module.def("keep_copy", [](uintptr_t address, size_t buffer, nb::bytes contents) {
    auto lock = lock_blocks();
    auto* start = static_cast<const std::byte*>(contents.data());
    return uintptr_t(block_of(at(address)).keep_copy(buffer, {start, contents.size()}));
  });
  module.def("gather", [](Addresses addresses, Rows rows) {
    for (size_t i = 0; i < addresses.size(); ++i)
      std::memcpy(&rows(i, 0), at(addresses(i)), rows.shape(1));
  });
  module.def("scatter", [](Addresses addresses, Rows rows) {
    for (size_t i = 0; i < addresses.size(); ++i)
      std::memcpy(at(addresses(i)), &rows(i, 0), rows.shape(1));
  });
}

}  // namespace

NB_MODULE(_native, module) {
  translate_errors();
  bind_engine(module);
  bind_scene(module);
  bind_blocks(module);
  bind_wrappers(module);
  bind_lifetime(module);
  bind_kinds_used(module);
}

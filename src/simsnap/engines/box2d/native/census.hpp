// Which bodies, fixtures, shapes and joints a world has at one moment.
#pragma once

#include <nanobind/nanobind.h>

#include <memory>
#include <vector>

#include "engine.hpp"

namespace simsnap::box2d {

// Tells apart the parts that have had one address in turn. Never zero, never used twice.
using Serial = uint64_t;
Serial new_serial();

struct Part {
  void* address;
  Serial serial;
  // The world owns a reference to it for as long as the part exists.
  PyObject* user_data;
};

// A user datum, under the name that it has among the world's references.
struct Label {
  nanobind::str name;
  PyObject* user_data;
};

// Gives each part that has no user data what `references` holds under the part's name.
void give_user_data(EngineWorld& world, nanobind::dict references);
// One for each reference that the parts own.
std::vector<PyObject*> user_data_in(EngineWorld& world);

// Immutable, and shared by all the snapshots between which no part came or went.
class Census {
 public:
  // Gives `previous` itself if it still holds. Parts that it lists keep their serials.
  static std::shared_ptr<const Census> take(EngineWorld& world,
                                            const std::shared_ptr<const Census>& previous);

  // Zero if no part is there.
  Serial serial_at(const void* address) const;

  std::vector<Part> parts;
  std::vector<Label> labels;
  // Chains are the only parts with memory outside the world's chunks.
  std::vector<Fixture*> chains;

 private:
  bool holds(EngineWorld& world) const;

  std::vector<Part> by_address_;
};

}  // namespace simsnap::box2d

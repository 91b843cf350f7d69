// One running emulator, as a list of named fields without pointers.
#pragma once

#include <bit>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "confirm.hpp"
#include "layout.hpp"

namespace simsnap {

struct Field {
  const char* name;
  const char* dtype;  // NumPy's
  void* address;
  size_t size;

  template <typename T>
  static Field of(const char* name, T& value) {
    using Item = std::remove_all_extents_t<T>;
    constexpr const char* integers[2][4] = {{"u1", "u2", "u4", "u8"}, {"i1", "i2", "i4", "i8"}};
    const char* dtype = integers[std::is_signed_v<Item>][std::countr_zero(sizeof(Item))];
    if (std::is_same_v<Item, bool>) dtype = "?";
    if (std::is_floating_point_v<Item>) dtype = sizeof(Item) == 4 ? "f4" : "f8";
    return {name, dtype, &value, sizeof value};
  }
  static Field bytes(const char* name, void* address, size_t size) {
    return {name, "u1", address, size};
  }
};

// The frame skipping and stacking around one game of a vector environment.
class Preprocessor {
 public:
  virtual ~Preprocessor() = default;
  virtual stella::Interface& ale() const = 0;
  virtual int stack_size() const = 0;
  // Those that it was built with.
  virtual std::vector<std::pair<const char*, int>> options() const = 0;
  virtual stella::Twister& generator() const = 0;
  virtual void add_fields(std::vector<Field>& fields) const = 0;
};

struct VectorState {
  std::vector<std::shared_ptr<Preprocessor>> games;
  bool is_started, resets_in_same_step;
  int threads;
  const char* rom_path = nullptr;
};

// Waits until the vector environment's threads sleep. Gives nothing if a batch is under way.
std::optional<VectorState> open_vector(nanobind::handle object);
// What its first reset does besides resetting the games.
void mark_started(nanobind::handle object, bool started);

// The C++ object of an ALEInterface.
stella::Interface& interface_of(nanobind::handle ale);
// The mode of its game, which must be loaded.
uint32_t mode_of(stella::Interface& ale);

struct CartridgeKind;
struct Rom;

class Machine {
 public:
  // Throws Unsupported unless the objects refer to each other as layout.hpp says.
  // A game of a vector environment has its `preprocessor` among its fields.
  Machine(stella::Interface& ale, const Preprocessor* preprocessor);

  // What two machines must share for the state of one to fit the other.
  std::string identity() const;
  // The sizes depend on the identity alone, but for the last field, which may have any.
  // Neighbours with one name are the pieces of one field.
  std::vector<Field> fields();
  // Takes the contents of the fields, end to end. They must be valid: see validate.py.
  void write(std::span<const char> contents);

  // For sticky actions, for the console's power-on state, and for a vector game's no-op starts.
  std::vector<stella::Twister*> generators() const;

  using Table = std::span<const uint8_t>;
  // The tables that the TIA's masks point into: ball, missile, player, playfield, disabled.
  std::span<const Table> mask_tables() const;
  int bank_count() const;
  int stack_size() const { return preprocessor_ ? preprocessor_->stack_size() : 0; }
  uint32_t mode() const { return outputs_.mode; }

 private:
  void read_indirect();
  void write_indirect();
  void select_banks();

  stella::Environment& environment_;
  stella::Counters& counters_;
  stella::Outputs& outputs_;
  std::vector<uint8_t>* samples_;  // Null before 0.10.2.
  stella::Rules& rules_;
  stella::Console& console_;
  stella::ConsoleParts& parts_;
  stella::System& system_;
  stella::Tia& tia_;
  stella::Cartridge& cartridge_;
  char* cartridge_members_;
  const Preprocessor* preprocessor_;
  stella::RawSound* sound_ = nullptr;
  const CartridgeKind* kind_ = nullptr;
  const Rom* rom_ = nullptr;

  // State that is not plain memory in the engine, in the form that the fields hold.
  int32_t frame_offset_, mask_table_[6], mask_offset_[6];
  float paddle_strength_;
  uint16_t banks_[3];
  std::vector<uint8_t> game_, sound_writes_;
};

}  // namespace simsnap

#include "machine.hpp"

#include <dlfcn.h>

#include <cstring>
#include <map>
#include <string_view>

namespace simsnap {

using namespace stella;

// A bank-switching scheme. Its first members are the banks, then the image, then any RAM.
struct CartridgeKind {
  std::string_view name;
  int segments, banks;
  uint16_t first_hotspot;  // Touching this address, plus a bank's number, selects that bank.
  size_t ram_offset, ram_size;
};

// What is found out once for each game.
struct Rom {
  std::vector<size_t> members;  // The bytes of its `Game` that are neither table nor padding.
  std::vector<Machine::Table> tables;
};

void confirm(bool holds, const char* what) {
  if (holds) return;
  throw Unsupported(std::string("this build of ALE is not confirmed: its ") + what +
                    " is not as expected; install ale-py 0.12 from PyPI");
}

namespace {

constexpr CartridgeKind cartridge_kinds[] = {
    {"2K", 0, 0, 0, 0, 0},
    {"4K", 0, 0, 0, 0, 0},
    {"FE", 0, 0, 0, 0, 0},
    {"F8", 1, 2, 0x1FF8, 0, 0},
    {"F6", 1, 4, 0x1FF6, 0, 0},
    {"E0", 3, 8, 0x1FE0, 0, 0},
    {"DPC", 1, 2, 0x1FF8, 0, 0},
    {"F8SC", 1, 2, 0x1FF8, 2 + 8192, 128},
    {"F6SC", 1, 4, 0x1FF6, 2 + 16384, 128},
};

// What follows `prefix` in the object's mangled class name, without the closing `E`.
std::string_view name_after(const Virtual& object, std::string_view prefix) {
  std::string_view name = object.mangled_name();
  size_t start = name.find(prefix);
  if (start == name.npos) return "?";
  name.remove_prefix(start + prefix.size());
  return name.substr(0, name.size() - 1);
}

Console& console_of(Interface& interface) {
  const Environment& environment = *interface.environment;
  confirm(environment.osystem == interface.osystem && environment.game == interface.game &&
              environment.phosphor.osystem == interface.osystem &&
              interface.osystem->settings == interface.settings,
          "interface");
  Console& console = *interface.osystem->console;
  confirm(console.osystem == interface.osystem && console.events == interface.osystem->events &&
              console.property[0] == environment.md5,
          "console");
  confirm(console.system->device_count == 3 && console.system->devices[1] == console.system->tia,
          "system");
  return console;
}

void* symbol_beside(const Virtual& object, const std::string& name) {
  Dl_info library;
  void* handle =
      dladdr(object.table, &library) ? dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  void* address = handle ? dlsym(handle, name.c_str()) : nullptr;
  confirm(address, "table of symbols");
  return address;
}

// A game built over a pattern, to see which bytes its code writes.
struct Probe {
  static constexpr size_t room = 256, word = sizeof(void*);
  alignas(16) uint8_t bytes[room];

  Probe(void* constructor, uint8_t pattern) {
    std::memset(bytes, pattern, room);
    reinterpret_cast<void (*)(void*)>(constructor)(bytes);
  }
  ~Probe() { game().call(Game::destroy); }
  Game& game() { return *reinterpret_cast<Game*>(bytes); }
};

// Where a game's numbers begin. One game starts with a std::map of constants, whose three pointers
// are the only words in which two new games differ.
size_t start_of_numbers(void* constructor) {
  Probe one(constructor, 0), other(constructor, 0);
  std::vector<size_t> pointers;
  for (size_t at = 0; at < Probe::room; at += Probe::word) {
    if (std::memcmp(one.bytes + at, other.bytes + at, Probe::word)) pointers.push_back(at);
  }
  confirm(pointers.empty() || pointers == std::vector<size_t>{24, 32, 40}, "game");
  return sizeof(Game) + (pointers.empty() ? 0 : sizeof(std::map<int, int>));
}

// Several games leave members out of their own `saveState`, so find them by building, resetting
// and stepping a probe. A step only reads the console's RAM.
std::vector<size_t> find_members(const Game& game, System& system) {
  std::string name = game.mangled_name();
  void* constructor = symbol_beside(game, "_Z" + name.substr(0, name.size() - 1) + "C1Ev");
  bool written[Probe::room] = {};
  uint8_t data_bus = system.data_bus;
  for (uint8_t pattern : {0x00, 0x01}) {
    Probe probe(constructor, pattern);
    for (int steps = 0; steps < 3; ++steps) {
      steps ? probe.game().call(Game::step, &system) : probe.game().call(Game::reset);
      for (size_t at = 0; at < Probe::room; ++at) written[at] |= probe.bytes[at] != pattern;
    }
  }
  system.data_bus = data_bus;
  std::vector<size_t> members;
  for (size_t at = start_of_numbers(constructor); at < Probe::room; ++at) {
    if (written[at]) members.push_back(at);
  }
  return members;
}

const Rom& rom_of(const Game& game, System& system) {
  static std::map<void**, Rom> roms;
  if (auto known = roms.find(game.table); known != roms.end()) return known->second;
  Rom rom{find_members(game, system), {}};
  const std::pair<std::string, size_t> tables[] = {
      {"ourBallMaskTable", 4 * 4 * 320},       {"ourMissleMaskTable", 4 * 8 * 4 * 320},
      {"ourPlayerMaskTable", 4 * 2 * 8 * 320}, {"ourPlayfieldTable", 2 * 160 * 4},
      {"ourDisabledMaskTable", 640},
  };
  for (auto& [name, size] : tables) {
    std::string symbol = "_ZN3ale6stella3TIA" + std::to_string(name.size()) + name + "E";
    rom.tables.push_back({static_cast<uint8_t*>(symbol_beside(game, symbol)), size});
  }
  return roms[game.table] = std::move(rom);
}

}  // namespace

Machine::Machine(Interface& interface, Preprocessor* preprocessor)
    : environment_(*interface.environment),
      console_(console_of(interface)),
      system_(*console_.system),
      tia_(*system_.tia),
      cartridge_(*static_cast<Cartridge*>(system_.devices[2])),
      preprocessor_(preprocessor) {
  confirm(system_.cpu->system == &system_, "processor");
  confirm(static_cast<Riot*>(system_.devices[0])->console == &console_, "RIOT");
  confirm(tia_.console == &console_ && tia_.color_references[3] == &tia_.colors[3] &&
              !std::memcmp(tia_.bit_enabled, "\1\1\1\1\1\1", 6),
          "TIA");
  confirm(console_.events->count == 38 && console_.switches->events == console_.events, "input");
  confirm(environment_.screen.size() == size_t(environment_.rows) * environment_.columns &&
              environment_.sound.size() == 512 && environment_.actions[1] == 18,
          "environment");
  if (name_after(*tia_.sound, "Sound") == "Raw") {
    sound_ = static_cast<RawSound*>(tia_.sound);
    confirm(sound_->settings == interface.settings && sound_->chip.channels == 1, "sound");
  }
  std::string_view scheme = name_after(cartridge_, "Cartridge");
  for (const CartridgeKind& kind : cartridge_kinds) {
    if (kind.name == scheme) kind_ = &kind;
  }
  if (!kind_) {
    throw Unsupported("cartridges of the type " + std::string(scheme) +
                      " are not captured; use one of the games that ALE ships");
  }
  rom_ = &rom_of(*environment_.game, system_);
  read_indirect();
}

std::string Machine::identity() const {
  std::string_view game = name_after(*environment_.game, "ale");
  game.remove_prefix(game.find_first_not_of("0123456789"));
  std::string text = std::string(game.substr(0, game.rfind("Settings"))) + " (ROM " +
                     environment_.md5 + ", cpu " + std::string(name_after(*system_.cpu, "M6502"));
  if (sound_) text += ", sound";
  if (const Preprocessor* vector = preprocessor_) {
    const std::pair<const char*, int> options[] = {
        {"img_height", vector->height},           {"img_width", vector->width},
        {"channels", vector->channels},           {"stack_num", vector->stack_size},
        {"frameskip", vector->frame_skip},        {"maxpool", vector->max_pool},
        {"noop_max", vector->most_noops},         {"use_fire_reset", vector->fire_on_reset},
        {"episodic_life", vector->episodic_life}, {"life_loss_info", vector->life_loss_info},
        {"actions", vector->actions.size()},      {"reward_clipping", vector->reward_clipping},
        {"max_steps", vector->max_episode_steps},
    };
    for (auto [name, value] : options) text += std::string(", ") + name + " " + std::to_string(value);
  }
  return text + ")";
}

std::span<const Machine::Table> Machine::mask_tables() const { return rom_->tables; }
int Machine::bank_count() const { return kind_->banks; }

std::vector<Field> Machine::fields() {
  Environment& env = environment_;
  Cpu& cpu = *system_.cpu;
  Riot& riot = *static_cast<Riot*>(system_.devices[0]);
  Tia& tia = tia_;
#define OF(member) Field::of(#member, member)
  std::vector<Field> fields = {
      // Large fields come first, so that those which change on every step share one page.
      Field::bytes("env.screen", env.screen.data(), env.screen.size()),
      Field::bytes("tia.current_frame", tia.current_frame, frame_size),
      Field::bytes("tia.previous_frame", tia.previous_frame, frame_size),
      Field::of("system.random", system_.random->twister.words),
      Field::of("env.random", env.random->twister.words),
      Field::of("system.random_position", system_.random->twister.position),
      Field::of("env.random_position", env.random->twister.position),
      Field::bytes("env.sound", env.sound.data(), env.sound.size()),
      Field::bytes("env.game", game_.data(), game_.size()),
      Field::of("env.paddle_strength", paddle_strength_),
      Field::of("env.sticky_action", env.actions[0]),
      OF(env.paddles), OF(env.paddle_limits), OF(env.frame_number), OF(env.episode_frame_number),
      OF(env.mode), OF(env.difficulty), OF(env.ram), OF(env.color_averaging), OF(env.frame_skip),
      OF(env.max_frames_per_episode), OF(env.repeat_action_probability), OF(env.reward_limits),
      OF(env.truncate_on_loss_of_life),

      Field::of("system.cycles", system_.cycles),
      Field::of("system.data_bus", system_.data_bus),
      Field::of("system.events", console_.events->values),
      Field::of("system.switches", console_.switches->value),
      OF(cpu.a), OF(cpu.x), OF(cpu.y), OF(cpu.sp), OF(cpu.ir), OF(cpu.pc), OF(cpu.flags),
      OF(cpu.status),
      OF(riot.ram), OF(riot.timer), OF(riot.interval_shift), OF(riot.timer_set_at),
      OF(riot.interrupt_reset_at), OF(riot.timer_read_after_interrupt), OF(riot.directions),

      Field::of("tia.frame_offset", frame_offset_),
      Field::of("tia.mask_table", mask_table_),
      Field::of("tia.mask_offset", mask_offset_),
      OF(tia.partial_frame), OF(tia.frame_greyed), OF(tia.clocks), OF(tia.clocks_to_end_of_line),
      OF(tia.scanlines), OF(tia.vsync_finish_clock), OF(tia.enabled_objects), OF(tia.vsync),
      OF(tia.vblank), OF(tia.sizes), OF(tia.priority_and_score), OF(tia.colors), OF(tia.motion),
      OF(tia.playfield_control), OF(tia.reflected), OF(tia.playfield), OF(tia.graphics),
      OF(tia.enabled), OF(tia.delayed), OF(tia.missile_reset), OF(tia.collision), OF(tia.audio),
      OF(tia.positions), OF(tia.current_graphics), OF(tia.dump_disabled_at), OF(tia.dump_enabled),
      OF(tia.last_hmove_clock), OF(tia.hmove_blank), OF(tia.cosmic_ark_motion),
      OF(tia.cosmic_ark_counter),

      {"cartridge.banks", "u2", banks_, kind_->segments * sizeof *banks_},
      Field::bytes("cartridge.ram", reinterpret_cast<char*>(&cartridge_ + 1) + kind_->ram_offset,
                   kind_->ram_size),
  };
  if (kind_->name == "DPC") {
    auto& dpc = static_cast<DpcCartridge&>(cartridge_);
    fields.insert(fields.end(),
                  {OF(dpc.tops), OF(dpc.bottoms), OF(dpc.counters), OF(dpc.flags),
                   OF(dpc.music_mode), OF(dpc.random), OF(dpc.cycles), OF(dpc.fractional_clocks)});
  }
  if (sound_) {
    auto& sound = sound_->chip;
    fields.insert(fields.end(), {OF(sound.registers), OF(sound.dividers),
                                 OF(sound.shift_registers), OF(sound.output_counter)});
  }
  if (preprocessor_) {
    Preprocessor& vector = *preprocessor_;
    fields.insert(fields.end(), {
        OF(vector.elapsed_steps), OF(vector.game_over), OF(vector.lives), OF(vector.life_lost),
        OF(vector.reward), OF(vector.stack_index),
        Field::of("vector.random", vector.random.words),
        Field::of("vector.random_position", vector.random.position),
        Field::bytes("vector.stack", vector.stack.data(), vector.stack.size()),
        Field::bytes("vector.frame", vector.raw_frames[0].data(), vector.raw_frames[0].size()),
        Field::bytes("vector.earlier", vector.raw_frames[1].data(), vector.raw_frames[1].size()),
    });
  }
#undef OF
  fields.push_back(Field::bytes("sound.writes", sound_writes_.data(), sound_writes_.size()));
  return fields;
}

void Machine::read_indirect() {
  frame_offset_ = tia_.frame_pointer - tia_.current_frame;
  for (int mask = 0; mask < 6; ++mask) {
    auto offset_in = [&](int table) {
      return uintptr_t(tia_.masks[mask]) - uintptr_t(rom_->tables[table].data());
    };
    int table = 0;
    while (offset_in(table) >= rom_->tables[table].size()) confirm(++table < 5, "TIA");
    mask_table_[mask] = table;
    mask_offset_[mask] = offset_in(table);
  }
  // Uninitialised until the first action, and of no effect on the action that does nothing.
  paddle_strength_ = environment_.actions[0] ? environment_.paddle_strength : 0;
  std::memcpy(banks_, static_cast<void*>(&cartridge_ + 1), kind_->segments * sizeof *banks_);
  auto* game = reinterpret_cast<const uint8_t*>(environment_.game);
  game_.reserve(rom_->members.size());
  for (size_t at : rom_->members) game_.push_back(game[at]);
  if (!sound_) return;
  for (SoundWrite write : sound_->queue) {
    sound_writes_.push_back(write.address);
    sound_writes_.push_back(write.value);
  }
}

void Machine::write(std::span<const char> contents) {
  std::vector<Field> targets = fields();
  targets.pop_back();
  size_t fixed_size = 0;
  for (const Field& field : targets) fixed_size += field.size;
  if (contents.size() < fixed_size) throw std::length_error("the state is of another machine");
  for (const Field& field : targets) {
    if (field.size) std::memcpy(field.address, contents.data(), field.size);
    contents = contents.subspan(field.size);
    // Selecting a bank clocks a DPC cartridge's generator, so it comes before those fields.
    if (field.address == banks_) select_banks();
  }
  sound_writes_.assign(contents.begin(), contents.end());
  write_indirect();
}

// The engine's own `load` forgets to map an E0 cartridge's slices again.
void Machine::select_banks() {
  for (int segment = 0; segment < kind_->segments; ++segment) {
    uint16_t hotspot = kind_->first_hotspot + segment * kind_->banks + banks_[segment];
    cartridge_.call(Device::poke, hotspot, uint8_t(0));
  }
}

void Machine::write_indirect() {
  tia_.frame_pointer = tia_.current_frame + frame_offset_;
  for (int mask = 0; mask < 6; ++mask) {
    tia_.masks[mask] = rom_->tables[mask_table_[mask]].data() + mask_offset_[mask];
  }
  environment_.paddle_strength = paddle_strength_;
  auto* game = reinterpret_cast<uint8_t*>(environment_.game);
  for (size_t index = 0; index < game_.size(); ++index) game[rom_->members[index]] = game_[index];
  if (!sound_) return;
  sound_->queue.clear();
  for (size_t at = 0; at + 1 < sound_writes_.size(); at += 2) {
    sound_->queue.push_back({sound_writes_[at], sound_writes_[at + 1]});
  }
}

}  // namespace simsnap

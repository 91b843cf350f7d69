#include "machine.hpp"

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

namespace {

Follower follow;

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

std::string_view mangled_name(const Virtual& object) {
  follow(object.table - 1, "class");
  return &follow(follow(object.type(), "class").name(), "class");
}

// What follows `prefix` in the object's mangled class name, without the closing `E`.
std::string_view name_after(const Virtual& object, std::string_view prefix) {
  std::string_view name = mangled_name(object);
  size_t start = name.find(prefix);
  if (start == name.npos) return "?";
  name.remove_prefix(start + prefix.size());
  return name.substr(0, name.size() - 1);
}

bool has_samples() { return build.is_from({0, 10, 2}); }
bool has_paddle_strength() { return build.is_from({0, 10, 0}); }

Environment& environment_of(Interface& ale) {
  Environment& environment = follow(ale.environment, "interface");
  confirm(environment.osystem == ale.osystem && environment.game == ale.game &&
              environment.phosphor.osystem == ale.osystem &&
              follow(ale.osystem, "interface").settings == ale.settings,
          "interface");
  follow(environment.game, "game");
  follow(environment.random, "environment");
  return environment;
}

Counters& counters_after(Environment& environment) {
  return follow(after_strings<Counters>(&environment + 1), "environment");
}

Outputs& outputs_after(Counters& counters) {
  return follow(after_strings<Outputs>(&counters + 1), "environment");
}

std::vector<uint8_t>* after(Outputs& outputs) {
  return reinterpret_cast<std::vector<uint8_t>*>(&outputs + 1);
}

// The MD5 that follows an Environment or a Console.
template <typename T>
std::string_view md5_after(T& object) {
  constexpr size_t length = 32;
  follow(reinterpret_cast<std::string*>(&object + 1), "ROM's digest");
  return {&follow(characters_of(&object + 1), "ROM's digest", length), length};
}

Console& console_of(Interface& ale) {
  Console& console = follow(ale.osystem->console, "console");
  confirm(console.osystem == ale.osystem && console.events == ale.osystem->events &&
              md5_after(console) == md5_after(*ale.environment),
          "console");
  return console;
}

System& system_of(ConsoleParts& parts) {
  System& system = follow(parts.system, "system");
  confirm(system.device_count == 3 && system.devices[1] == system.tia, "system");
  follow(system.random, "system");
  return system;
}

void* engine_symbol(const Virtual& object, const std::string& name) {
  void* address = symbol_beside(object.table, name.c_str());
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
  std::string name(mangled_name(game));
  void* constructor = engine_symbol(game, "_Z" + name.substr(0, name.size() - 1) + "C1Ev");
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
    rom.tables.push_back({static_cast<uint8_t*>(engine_symbol(game, symbol)), size});
  }
  return roms[game.table] = std::move(rom);
}

}  // namespace

Interface& interface_of(nanobind::handle ale) { return inside<Interface>(ale, follow); }
uint32_t mode_of(Interface& ale) { return outputs_after(counters_after(environment_of(ale))).mode; }

Machine::Machine(Interface& ale, const Preprocessor* preprocessor)
    : environment_(environment_of(ale)),
      counters_(counters_after(environment_)),
      outputs_(outputs_after(counters_)),
      samples_(has_samples() ? after(outputs_) : nullptr),
      rules_(follow(reinterpret_cast<Rules*>(after(outputs_) + has_samples()), "environment")),
      console_(console_of(ale)),
      parts_(follow(after_strings<ConsoleParts>(&console_ + 1, 21), "console")),
      system_(system_of(parts_)),
      tia_(follow(system_.tia, "TIA")),
      cartridge_(follow(static_cast<Cartridge*>(system_.devices[2]), "cartridge")),
      cartridge_members_(after_strings<char>(&cartridge_ + 1)),
      preprocessor_(preprocessor) {
  confirm(follow(system_.cpu, "processor").system == &system_, "processor");
  confirm(follow(static_cast<Riot*>(system_.devices[0]), "RIOT").console == &console_, "RIOT");
  confirm(cartridge_.system == &system_, "cartridge");
  confirm(tia_.console == &console_ && tia_.color_references[3] == &tia_.colors[3] &&
              !std::memcmp(tia_.bit_enabled, "\1\1\1\1\1\1", 6),
          "TIA");
  follow(tia_.current_frame, "TIA", frame_size);
  follow(tia_.previous_frame, "TIA", frame_size);
  confirm(follow(console_.events, "input").count == 38 &&
              follow(parts_.switches, "input").events == console_.events,
          "input");
  confirm(outputs_.screen.size() == size_t(outputs_.rows) * outputs_.columns &&
              (!samples_ || samples_->size() == 512) && rules_.reset_steps == 4 &&
              rules_.actions[1] == 18,
          "environment");
  if (name_after(follow(tia_.sound, "sound"), "Sound") == "Raw") {
    sound_ = &follow(static_cast<RawSound*>(tia_.sound), "sound");
    confirm(sound_->settings == ale.settings && sound_->chip.channels == 1, "sound");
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
  follow.is_confirmed = true;
}

std::string Machine::identity() const {
  std::string_view game = name_after(*environment_.game, "ale");
  game.remove_prefix(game.find_first_not_of("0123456789"));
  std::string text = std::string(game.substr(0, game.rfind("Settings"))) + " (ROM " +
                     std::string(md5_after(environment_)) + ", cpu " +
                     std::string(name_after(*system_.cpu, "M6502"));
  if (sound_) text += ", sound";
  if (!preprocessor_) return text + ")";
  for (auto [name, value] : preprocessor_->options()) {
    text += std::string(", ") + name + " " + std::to_string(value);
  }
  return text + ")";
}

std::vector<Twister*> Machine::generators() const {
  std::vector<Twister*> all = {&environment_.random->twister, &system_.random->twister};
  if (preprocessor_) all.push_back(&preprocessor_->generator());
  return all;
}

std::span<const Machine::Table> Machine::mask_tables() const { return rom_->tables; }
int Machine::bank_count() const { return kind_->banks; }

std::vector<Field> Machine::fields() {
  Cpu& cpu = *system_.cpu;
  Riot& riot = *static_cast<Riot*>(system_.devices[0]);
  Tia& tia = tia_;
#define OF(member) Field::of(#member, member)
#define ENV(part, member) Field::of("env." #member, part.member)
  std::vector<Field> fields = {
      // Large fields come first, so that those which change on every step share one page.
      Field::bytes("env.screen", outputs_.screen.data(), outputs_.screen.size()),
      Field::bytes("tia.current_frame", tia.current_frame, frame_size),
      Field::bytes("tia.previous_frame", tia.previous_frame, frame_size),
      Field::of("system.random", system_.random->twister.words),
      Field::of("env.random", environment_.random->twister.words),
      Field::of("system.random_position", system_.random->twister.position),
      Field::of("env.random_position", environment_.random->twister.position),
      Field::bytes("env.sound", samples_ ? samples_->data() : nullptr, samples_ ? 512 : 0),
      Field::bytes("env.game", game_.data(), game_.size()),
      Field::of("env.paddle_strength", paddle_strength_),
      Field::of("env.sticky_action", rules_.actions[0]),
      ENV(counters_, paddles), ENV(counters_, paddle_limits), ENV(counters_, frame_number),
      ENV(counters_, episode_frame_number),
      ENV(outputs_, mode), ENV(outputs_, difficulty), ENV(outputs_, ram),
      ENV(rules_, color_averaging), ENV(rules_, frame_skip), ENV(rules_, max_frames_per_episode),
      ENV(rules_, repeat_action_probability), ENV(rules_, reward_limits),
      ENV(rules_, truncate_on_loss_of_life),

      Field::of("system.cycles", system_.cycles),
      Field::of("system.data_bus", system_.data_bus),
      Field::of("system.events", console_.events->values),
      Field::of("system.switches", parts_.switches->value),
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
      Field::bytes("cartridge.ram", cartridge_members_ + kind_->ram_offset, kind_->ram_size),
  };
  if (kind_->name == "DPC") {
    auto& dpc = *reinterpret_cast<DpcCartridge*>(cartridge_members_);
    fields.insert(fields.end(),
                  {OF(dpc.tops), OF(dpc.bottoms), OF(dpc.counters), OF(dpc.flags),
                   OF(dpc.music_mode), OF(dpc.random), OF(dpc.cycles), OF(dpc.fractional_clocks)});
  }
  if (sound_) {
    auto& sound = sound_->chip;
    fields.insert(fields.end(), {OF(sound.registers), OF(sound.dividers),
                                 OF(sound.shift_registers), OF(sound.output_counter)});
  }
#undef ENV
#undef OF
  if (preprocessor_) preprocessor_->add_fields(fields);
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
  paddle_strength_ = has_paddle_strength() && rules_.actions[0] ? rules_.paddle_strength : 0;
  std::memcpy(banks_, cartridge_members_, kind_->segments * sizeof *banks_);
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
  if (has_paddle_strength()) rules_.paddle_strength = paddle_strength_;
  auto* game = reinterpret_cast<uint8_t*>(environment_.game);
  for (size_t index = 0; index < game_.size(); ++index) game[rom_->members[index]] = game_[index];
  if (!sound_) return;
  sound_->queue.clear();
  for (size_t at = 0; at + 1 < sound_writes_.size(); at += 2) {
    sound_->queue.push_back({sound_writes_[at], sound_writes_[at + 1]});
  }
}

}  // namespace simsnap

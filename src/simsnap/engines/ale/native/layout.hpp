// The memory layout of the classes in ALE 0.8 to 0.12 that hold state. The wheel has no headers.
// A struct may stop at the last member that matters; machine.cpp confirms the rest.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <string>
#include <typeinfo>
#include <vector>

namespace stella {

constexpr size_t frame_size = 160 * 300;

// The installed build, which says what members the classes have and where.
inline struct Build {
  using Release = std::array<int, 3>;
  Release release;
  // GCC's strings before C++11 are one pointer, and the wheels before 0.12 have those.
  bool has_old_strings;

  bool is_from(Release first) const { return release >= first; }
} build;

// Since a string's size depends on the build, a struct here ends where the class has strings.
// This gives the members that follow `count` strings at `first`.
template <typename Members>
Members* after_strings(void* first, size_t count = 1) {
  size_t size = build.has_old_strings ? sizeof(char*) : sizeof(std::string);
  return reinterpret_cast<Members*>(static_cast<char*>(first) + count * size);
}

inline const char* characters_of(const void* string) {
  if (build.has_old_strings) return *static_cast<const char* const*>(string);
  return static_cast<const std::string*>(string)->data();
}

// A polymorphic object of the engine's, reached through its table of virtual functions.
struct Virtual {
  void** table;

  const std::type_info* type() const { return static_cast<const std::type_info*>(table[-1]); }
  template <typename... Arguments>
  void call(int slot, Arguments... arguments) {
    reinterpret_cast<void (*)(void*, Arguments...)>(table[slot])(this, arguments...);
  }
};

struct Twister {
  uint_fast32_t words[624];
  size_t position;
};

struct Random {
  uint32_t seed;
  Twister twister;
};

struct System;
struct Console;

struct Device : Virtual {
  static constexpr int poke = 9;
  System* system;
};

struct Cpu : Virtual {
  uint8_t a, x, y, sp, ir;
  uint16_t pc;
  bool flags[7];
  uint8_t status;
  System* system;
};

struct Riot : Device {
  Console* console;
  uint8_t ram[128];
  uint32_t timer, interval_shift;
  int timer_set_at, interrupt_reset_at;
  bool timer_read_after_interrupt;
  uint8_t directions[2];
};

struct Tia : Device {
  void* media_source_table;
  Console* console;
  void* settings;
  Virtual* sound;
  bool color_loss, partial_frame;
  int frame_counter;
  uint8_t *current_frame, *previous_frame, *frame_pointer;
  uint32_t frame_x_start, frame_width, frame_y_start, frame_height;
  uint32_t y_start, height, start_offset, stop_offset;
  int clocks[4];  // frame started, display starts, display stops, last update
  int clocks_to_end_of_line;
  int scanlines[2];
  int most_scanlines, vsync_finish_clock;
  uint8_t enabled_objects, vsync, vblank, sizes[2], priority_and_score;
  uint32_t colors[4];
  uint8_t priority_encoder[2][256];
  uint32_t* color_references[4];
  uint8_t playfield_control;
  bool reflected[2];
  uint32_t playfield;
  uint8_t graphics[4];
  bool enabled[4];
  int8_t motion[5];
  bool delayed[3], missile_reset[2];
  uint16_t collision;
  int16_t positions[5];
  uint8_t current_graphics[2];
  const uint8_t* masks[6];  // ball, two missiles, two players, playfield
  uint8_t audio[6];
  int dump_disabled_at;
  bool dump_enabled;
  int last_hmove_clock;
  bool hmove_blank, allow_hmove_blanks, cosmic_ark_motion;
  uint32_t cosmic_ark_counter;
  bool bit_enabled[6], frame_greyed;
};

// A string follows it, and then the members of its own kind.
struct Cartridge : Device {
  bool bank_locked;
};

struct DpcCartridge {
  uint16_t bank;
  uint8_t images[8192 + 2048 + 8192 + 2048 + 255];
  uint8_t tops[8], bottoms[8];
  uint16_t counters[8];
  uint8_t flags[8];
  bool music_mode[3];
  uint8_t random;
  int cycles;
  double fractional_clocks;
};

struct System : Virtual {
  void* pages;
  Device* devices[100];  // the RIOT, the TIA and the cartridge
  uint32_t device_count;
  Cpu* cpu;
  Tia* tia;
  Random* random;
  uint32_t cycles;
  Device null_device;
  uint8_t data_bus;
};

struct Events : Virtual {
  int count;
  int values[38];
};

struct Switches : Virtual {
  Events* events;
  uint8_t value;
};

struct OSystem;

// Its 21 properties follow it as strings, the first being the ROM's MD5.
struct Console : Virtual {
  OSystem* osystem;
  void* controllers[2];
  Events* events;
  void* media_source;
  Virtual properties;
};

struct ConsoleParts {
  Switches* switches;
  System* system;
};

struct SoundWrite {
  uint16_t address;
  uint8_t value;
};

struct RawSound : Virtual {
  void* settings;
  struct : Virtual {
    uint8_t registers[6];
    uint32_t dividers[4];
    uint8_t shift_registers[4];
    int output_frequency, tia_frequency;
    uint32_t channels;
    int output_counter;
    uint32_t volume;
    uint8_t clip;
  } chip;
  bool enabled, initialized;
  int last_write_at;
  std::deque<SoundWrite> queue;
};

struct OSystem {
  Events* events;
  Virtual* sound;
  void *screen, *settings, *properties;
  Console* console;
};

// The scoring of one game. Its members differ from game to game.
struct Game : Virtual {
  static constexpr int destroy = 0, reset = 2, step = 10;
};

// Then come the ROM's MD5 as a string, Counters, another string, Outputs, the sound's samples from
// 0.10.2 on, and Rules.
struct Environment {
  OSystem* osystem;
  Game* game;
  struct {
    OSystem* osystem;
    uint8_t to_ntsc[64][64][64];
    uint32_t averages[256][256];
    uint8_t ratio;
  } phosphor;
  Random* random;
};

struct Counters {
  int paddles[2], paddle_limits[2], frame_number, episode_frame_number;
};

struct Outputs {
  uint32_t mode, difficulty;
  int rows, columns;
  std::vector<uint8_t> screen;
  uint8_t ram[128];
};

struct Rules {
  bool uses_paddles;
  int reset_steps;
  bool color_averaging;
  int max_frames_per_episode;
  size_t frame_skip;
  float repeat_action_probability;
  void* screen_exporter;
  int max_lives;
  bool truncate_on_loss_of_life;
  int reward_limits[2];
  int actions[2];
  float paddle_strength;  // From 0.10 on.
};

struct Interface {
  OSystem* osystem;
  void* settings;
  Game* game;
  Environment* environment;
};

}  // namespace stella

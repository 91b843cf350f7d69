// The memory layout of ALE's native vector environment, which changed with each release until 0.12.
// Members that mean the same have the same name in each. See layout.hpp.
#pragma once

#include <atomic>
#include <filesystem>
#include <mutex>
#include <thread>

#include "layout.hpp"

namespace stella {

using Frame = std::vector<uint8_t>;

// The members that follow a path, which holds a string.
template <typename Members>
Members* after_path(void* path) {
  char* rest = static_cast<char*>(path) + sizeof(std::filesystem::path) - sizeof(std::string);
  return after_strings<Members>(rest);
}

// How each game begins. One of the structs below follows the path.
template <class Rest>
struct GameHead {
  int index;
  void* rom_path;

  Rest* rest() { return after_path<Rest>(&rom_path); }
};

// One game with its frame skipping and stacking: what the releases from 0.11.1 on share.
#define STELLA_GAME_OPTIONS                                                                    \
  Interface* ale;                                                                              \
  std::vector<int> actions;                                                                    \
  int format, channels, raw_shape[4], height, width, observation_size, stack_size, frame_skip; \
  bool max_pool;                                                                               \
  int most_noops;                                                                              \
  bool fire_on_reset, has_fire, episodic_life, life_loss_info, reward_clipping;                \
  int max_episode_steps;                                                                       \
  Twister random;                                                                              \
  int noop_range[2];                                                                           \
  int elapsed_steps;                                                                           \
  bool game_over;                                                                              \
  int lives;                                                                                   \
  bool life_lost;                                                                              \
  int reward

struct Game0_12 {
  STELLA_GAME_OPTIONS;
  int action[2], pending_seed;
  std::vector<Frame> raw_frames;
  Frame stack;
  int stack_index;
};

struct Game0_11_2 {
  STELLA_GAME_OPTIONS;
  int action[3], next_seed;
  std::vector<Frame> raw_frames;
  Frame stack;
  int stack_index;
};

struct Game0_11_1 {
  STELLA_GAME_OPTIONS;
  int action[3], next_seed;
  std::vector<Frame> raw_frames;
  Frame resized;
  std::deque<Frame> frames;
};

#undef STELLA_GAME_OPTIONS

struct Game0_11_0 {
  static constexpr int channels = 1;
  Interface* ale;
  std::vector<int> actions;
  int height, width, frame_skip;
  bool max_pool;
  int stack_size, most_noops;
  bool fire_on_reset, has_fire, episodic_life, life_loss_info, reward_clipping;
  int max_episode_steps, elapsed_steps;
  bool game_over;
  int lives;
  bool life_lost;
  float reward;
  Twister random;
  int noop_range[2], action[3], next_seed;
  std::vector<Frame> raw_frames;
  Frame resized;
  std::deque<Frame> frames;
};

struct Queue0_12 {
  size_t capacity;
  std::vector<char> actions;
  std::atomic<size_t> sent, taken;
  std::atomic<ptrdiff_t> semaphore;  // Less one for each thread that sleeps on it.
};

struct Queue0_11 {
  std::atomic<uint64_t> sent, taken;
  size_t capacity;
  std::vector<char> actions;
  std::atomic<ptrdiff_t> semaphore;
};

struct Results0_12 {
  size_t batch_size, count, observation_size;
  bool ordered, same_step;
  void* batch;
  std::atomic<size_t> waiting;
};

struct Results0_11 {
  size_t batch_size, count;
  bool ordered;
  std::vector<char> steps;
  std::atomic<size_t> waiting;
};

struct Vectorizer0_12 {
  int count, batch_size, threads, height, width, stack_size;
  bool grayscale;
  size_t observation_size;
  int autoreset_mode;
  std::vector<GameHead<Game0_12>*> games;
  std::vector<int> actions;
  std::vector<std::thread> workers;
  bool stop;
  Queue0_12* queue;
  Results0_12* results;
  std::vector<int> last_received;
  bool has_error;
  std::exception_ptr error;
  std::mutex error_mutex;
  bool never_reset;
};

template <class Game>
struct Vectorizer0_11 {
  int count, batch_size, threads;
  bool ordered;
  int observation_size, autoreset_mode;
  bool stop;
  std::vector<std::thread> workers;
  Queue0_11* queue;
  Results0_11* results;
  std::vector<GameHead<Game>*> games;
};

struct Vectorizer0_11_0 {
  static constexpr int autoreset_mode = 0;
  int count, batch_size, threads;
  bool ordered, stop;
  std::atomic<int> waiting;
  std::vector<std::thread> workers;
  Queue0_11* queue;
  void* buffers;
  std::vector<GameHead<Game0_11_0>*> games;
};

// Before 0.12, the Python object is not the vectorizer, and has these after the ROM's path.
template <class Vectorizer, size_t option_words>
struct Holder {
  int options[option_words];
  std::vector<int> last_received;
  Vectorizer* vectorizer;
};

}  // namespace stella

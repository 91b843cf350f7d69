// ALE's native vector environment, in whichever layout the installed release has.
#include <chrono>
#include <numeric>

#include "machine.hpp"
#include "vector_layout.hpp"

namespace nb = nanobind;

namespace simsnap {
namespace {

using namespace stella;

Follower follow;

template <class Game>
class PreprocessorOf : public Preprocessor {
 public:
  explicit PreprocessorOf(Game& game) : game_(game) {
    size_t frame = size_t(game.height) * game.width * game.channels, stacked = 0;
    confirm(game.raw_frames.size() == 2, "preprocessor");
    follow(game.raw_frames.data(), "preprocessor", 2);
    if constexpr (requires { game.frames; }) {
      confirm(game.frames.size() == size_t(game.stack_size), "preprocessor");
      for (Frame& each : game.frames) stacked += follow(&each, "preprocessor").size();
    } else {
      stacked = game.stack.size();
    }
    confirm(stacked == frame * game.stack_size, "preprocessor");
    follow(game.ale, "preprocessor");
  }

  Interface& ale() const override { return *game_.ale; }
  int stack_size() const override { return game_.stack_size; }
  Twister& generator() const override { return game_.random; }

  std::vector<std::pair<const char*, int>> options() const override {
    return {
        {"img_height", game_.height},           {"img_width", game_.width},
        {"channels", game_.channels},           {"stack_num", game_.stack_size},
        {"frameskip", game_.frame_skip},        {"maxpool", game_.max_pool},
        {"noop_max", game_.most_noops},         {"use_fire_reset", game_.fire_on_reset},
        {"episodic_life", game_.episodic_life}, {"life_loss_info", game_.life_loss_info},
        {"actions", int(game_.actions.size())}, {"reward_clipping", game_.reward_clipping},
        {"max_steps", game_.max_episode_steps},
    };
  }

  void add_fields(std::vector<Field>& fields) const override {
    Game& vector = game_;
    auto add = [&](const char* name, Frame& frame) {
      fields.push_back(Field::bytes(name, frame.data(), frame.size()));
    };
#define OF(member) Field::of(#member, member)
    fields.insert(fields.end(), {OF(vector.elapsed_steps), OF(vector.game_over), OF(vector.lives),
                                 OF(vector.life_lost), OF(vector.reward),
                                 Field::of("vector.random", vector.random.words),
                                 Field::of("vector.random_position", vector.random.position)});
    // From 0.12 on, no seed outlasts the call that gave it.
    if constexpr (requires { vector.next_seed; }) fields.push_back(OF(vector.next_seed));
    if constexpr (requires { vector.frames; }) {
      for (Frame& frame : vector.frames) add("vector.stack", frame);
    } else {
      fields.push_back(OF(vector.stack_index));
      add("vector.stack", vector.stack);
    }
#undef OF
    add("vector.frame", vector.raw_frames[0]);
    add("vector.earlier", vector.raw_frames[1]);
  }

 private:
  Game& game_;
};

// Calls `visit(vectorizer, last_received)` in the installed release's layout.
template <class Visit>
auto with_vectorizer(nb::handle object, Visit visit) {
  if (build.is_from({0, 12, 0})) {
    auto& vectorizer = inside<Vectorizer0_12>(object, follow);
    return visit(vectorizer, vectorizer.last_received);
  }
  auto through = [&](auto* holder) {
    auto& vectorizer = follow(follow(holder, "Python object").vectorizer, "vector environment");
    return visit(vectorizer, holder->last_received);
  };
  void* path = &inside<char>(object, follow);
  if (build.is_from({0, 11, 2})) {
    return through(after_path<Holder<Vectorizer0_11<Game0_11_2>, 14>>(path));
  }
  if (build.is_from({0, 11, 1})) {
    return through(after_path<Holder<Vectorizer0_11<Game0_11_1>, 14>>(path));
  }
  return through(after_path<Holder<Vectorizer0_11_0, 11>>(path));
}

// Whether all threads sleep, with no results that wait for a `recv`.
template <class Vectorizer>
bool comes_to_rest(Vectorizer& vectorizer) {
  auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  while (vectorizer.queue->semaphore != -vectorizer.threads) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::yield();
  }
  if constexpr (requires { vectorizer.results; }) {
    confirm(follow(vectorizer.results, "vector environment").count == size_t(vectorizer.count),
            "vector environment");
    return vectorizer.results->waiting == 0;
  } else {
    return vectorizer.waiting == 0;
  }
}

template <class Vectorizer>
std::optional<VectorState> open(Vectorizer& vectorizer, const std::vector<int>& last_received) {
  size_t count = vectorizer.count;
  confirm(vectorizer.games.size() == count &&
              vectorizer.workers.size() == size_t(vectorizer.threads) &&
              follow(vectorizer.queue, "vector environment").capacity == 2 * count,
          "vector environment");
  if (vectorizer.batch_size != vectorizer.count) {
    throw Unsupported(
        "with batch_size below num_envs, games run in no fixed order; leave batch_size out");
  }
  confirm(last_received.size() == count, "vector environment");
  if (!comes_to_rest(vectorizer)) return std::nullopt;
  VectorState state{{}, true, vectorizer.autoreset_mode != 0, vectorizer.threads};
  if constexpr (requires { vectorizer.never_reset; }) state.is_started = !vectorizer.never_reset;
  follow(vectorizer.games.data(), "vector environment", count);
  for (auto* head : vectorizer.games) {
    auto& game = follow(head->rest(), "preprocessor");
    state.rom_path = characters_of(&head->rom_path);
    state.games.push_back(std::make_shared<PreprocessorOf<std::decay_t<decltype(game)>>>(game));
  }
  follow.is_confirmed = true;
  return state;
}

}  // namespace

std::optional<VectorState> open_vector(nb::handle object) {
  return with_vectorizer(object, [](auto& vectorizer, auto& ids) { return open(vectorizer, ids); });
}

void mark_started(nb::handle object, bool started) {
  with_vectorizer(object, [&](auto& vectorizer, std::vector<int>& last_received) {
    if constexpr (requires { vectorizer.never_reset; }) vectorizer.never_reset = !started;
    std::iota(last_received.begin(), last_received.end(), 0);
  });
}

}  // namespace simsnap

// Edits, saves and restores regions at random, and compares each result with a plain copy.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <random>

#include "region.hpp"

using namespace simsnap;
using Bytes = std::vector<char>;

static void require(bool holds, const char* what) {
  if (holds) return;
  std::printf("failed: %s\n", what);
  std::exit(1);
}

struct Trial {
  std::mt19937 random;
  Bytes block;
  char* memory;
  size_t size;
  Region first, second;
  std::vector<std::pair<std::shared_ptr<const Image>, Bytes>> saved;

  Trial(unsigned seed, size_t size)
      : random(seed),
        block(size + 4096),
        memory(block.data() + random() % 4096),
        size(size),
        first(memory, size),
        second(memory, size) {}

  void edit() {
    size_t at = random() % size, length = std::min<size_t>(size - at, 1 + random() % 9000);
    if (random() % 2) length = std::min<size_t>(length, 100);
    if (random() % 4) return void(std::memset(memory + at, random() % 3, length));
    int ends[2];  // The kernel's own writes count too.
    require(pipe(ends) == 0 && write(ends[1], "k", 1) == 1 && read(ends[0], memory + at, 1) == 1,
            "a system call writes to a watched page");
    close(ends[0]), close(ends[1]);
  }

  void save(Region& region) {
    Bytes expected(memory, memory + (random() % 4 ? size : random() % size));
    auto image = random() % 8 ? region.save(expected.size())
                              : Image::copy(memory, expected.size(),
                                            saved.empty() ? nullptr : saved[0].first.get());
    if (!saved.empty() && random() % 2) {
      image = Image::copy_changes(memory, expected.size(), saved.back().first);
    }
    Bytes found(image->size());
    size_t cut = random() % (found.size() + 1);
    image->read(0, cut, found.data());
    image->read(cut, found.size() - cut, found.data() + cut);
    require(found == expected, "an image equals the memory");
    if (saved.size() > 5) saved.erase(saved.begin() + random() % saved.size());
    saved.emplace_back(image, std::move(expected));
  }

  void restore(Region& region) {
    auto& [image, expected] = saved[random() % saved.size()];
    region.restore(image);
    require(std::equal(expected.begin(), expected.end(), memory), "the memory equals the image");
  }

  void run(int rounds) {
    while (rounds--) {
      Region& region = saved.empty() || random() % 5 ? first : second;
      if (random() % 50 == 0) region.resize(size);  // It must not trust what it watched before.
      for (int edits = random() % 3; edits--;) edit();
      saved.empty() || random() % 2 ? save(region) : restore(region);
    }
  }
};

int main() {
  bool tracked = false;
  for (size_t size : {1, 700, 4096, 9000, 65536, 70000, 400000, 1100000}) {
    Trial trial(size, size);
    trial.first.save();
    trial.run(400);
    tracked = trial.first.tracked();
    require(trial.first.save() == trial.first.save(), "unchanged memory gives the same image");
    pid_t child = fork();
    trial.run(100);
    if (child == 0) _exit(0);
    int status;
    require(waitpid(child, &status, 0) == child && status == 0, "a forked child agrees");
  }
  std::puts(tracked ? "tracked" : "compared");
}

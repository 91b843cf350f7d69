// Takes and returns buffers at random. No two that are out may overlap, and few may be held back.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <random>

#include "recycling.hpp"

using namespace simsnap;

extern "C" size_t __sanitizer_get_current_allocated_bytes();

static void require(bool holds, const char* what) {
  if (holds) return;
  std::printf("failed: %s\n", what);
  std::exit(1);
}

static void mix_sizes() {
  std::mt19937 random(0);
  Recycled<char> out[16];
  for (int round = 0; round < 3000; ++round) {
    int slot = random() % std::size(out);
    char* old = out[slot].get();
    char* end = old + out[slot].get_deleter().bytes;
    require(std::count(old, end, slot) == end - old, "a buffer keeps its contents");
    size_t size = random() % (size_t(16) << random() % 15);
    out[slot] = recycled<char>(size);
    std::fill_n(out[slot].get(), size, slot);
  }
}

int main() {
  mix_sizes();
  constexpr size_t megabyte = 1 << 20;
  // The sanitizer's allocator never gives the same address twice in a row.
  for (size_t size : {megabyte, 64 * megabyte}) {
    void* first = recycled<char>(size).get();
    require(recycled<char>(size - 100).get() == first, "a returned buffer is taken again");
  }
  for (size_t size = 1; size < 24; ++size) recycled<char>(size * megabyte);
  require(__sanitizer_get_current_allocated_bytes() < 33 * megabyte, "spares stay in their limit");
}

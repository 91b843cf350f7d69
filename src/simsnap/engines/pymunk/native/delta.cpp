#include "delta.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>

#include "recycling.hpp"

namespace munk {
namespace {

using Words = std::span<const uint32_t>;

// The words by which a run is looked up in the base, and the fewest that are worth an edit.
constexpr size_t kBlock = 16, kShortestRun = 6;

// Where each block of the base begins, by its hash. The answer may be wrong.
class BlockIndex {
 public:
  explicit BlockIndex(Words base) : places_(std::bit_ceil(2 * base.size() / kBlock + 1)) {
    for (size_t at = 0; at + kBlock <= base.size(); at += kBlock) (*this)[&base[at]] = uint32_t(at);
  }

  uint32_t& operator[](const uint32_t* block) {
    uint64_t pairs[kBlock / 2], hash = 0;
    std::memcpy(pairs, block, sizeof pairs);
    for (uint64_t pair : pairs) hash = std::rotl(hash, 9) + pair;
    return places_[(hash ^ hash >> 32) * 0x9E3779B97F4A7C15 >> 32 & (places_.size() - 1)];
  }

 private:
  simsnap::Vector<uint32_t> places_;
};

// How many words agree, from `at` in `words` and `from` in `base` on.
size_t agreeing(Words words, size_t at, Words base, size_t from) {
  if (from >= base.size() || words[at] != base[from]) return 0;
  size_t most = std::min(words.size() - at, base.size() - from), count = 0;
  auto are_equal = [&](size_t size) {
    return count + size <= most &&
           !std::memcmp(&words[at + count], &base[from + count], size * sizeof(uint32_t));
  };
  while (are_equal(kBlock)) count += kBlock;
  while (are_equal(1)) ++count;
  return count;
}

// Empty if the edits would take more than `limit` words.
std::vector<uint32_t> find_edits(Words words, Words base, size_t limit) {
  simsnap::Vector<uint32_t> edits;
  std::optional<BlockIndex> index;
  size_t done = 0;
  auto add = [&](size_t at, size_t from, size_t count) {
    edits.push_back(uint32_t(at - done));
    edits.insert(edits.end(), words.begin() + done, words.begin() + at);
    edits.insert(edits.end(), {uint32_t(from), uint32_t(count)});
    done = at + count;
  };
  for (size_t at = 0, from = 0; at + kBlock <= words.size();) {
    if (edits.size() + at - done > limit) return {};
    // Alike objects give short runs almost anywhere, so the longest of several guesses is taken.
    size_t count = agreeing(words, at, base, from), best = from;
    auto guess = [&](size_t other) {
      size_t found = other == from ? 0 : agreeing(words, at, base, other);
      if (found > count) count = found, best = other;
    };
    guess(at);
    guess(at + base.size() - words.size());
    // A changed body is back in step within two blocks, so only longer gaps are looked up.
    if (at - done > 2 * kBlock) guess((index ? *index : index.emplace(base))[&words[at]]);
    size_t stride = 1 + (at - done) / 256 * 2;  // Odd, so that it meets the base's blocks.
    if (count >= kShortestRun) {
      from = best;
      while (at > done && from && words[at - 1] == base[from - 1]) --at, --from, ++count;
      add(at, from, stride = count);
    }
    at += stride, from += stride;
  }
  add(words.size(), 0, 0);
  if (edits.size() > limit) return {};
  return {edits.begin(), edits.end()};
}

}  // namespace

Delta::Delta(Words words, const Delta* previous) : size_(words.size()), spent_(size_) {
  if (previous) {
    bool is_same = std::ranges::equal(words, *previous->base_);
    // Once a difference costs more than the average so far, a new base lowers the average.
    size_t limit = std::min(previous->spent_ / previous->users_, size_ / 2);
    if (!is_same) edits_ = find_edits(words, *previous->base_, limit);
    if (is_same || !edits_.empty()) {
      base_ = previous->base_;
      users_ += previous->users_;
      spent_ = previous->spent_ + edits_.size();
      return;
    }
  }
  base_ = std::make_shared<const std::vector<uint32_t>>(words.begin(), words.end());
}

void Delta::read(uint32_t* out) const {
  if (edits_.empty()) std::ranges::copy(*base_, out);
  for (auto edit = edits_.begin(); edit != edits_.end(); edit += 2) {
    size_t count = *edit++;
    out = std::copy_n(edit, count, out);
    edit += count;
    out = std::copy_n(base_->begin() + edit[0], edit[1], out);
  }
}

}  // namespace munk

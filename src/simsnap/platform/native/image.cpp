#include "image.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>
#include <cstring>
#include <new>
#include <stdexcept>

namespace simsnap {

// A page that is kept as the lines in which it differs from a whole one. Those lines follow it.
struct ImagePatch {
  ImageNode* base;
  uint64_t lines;  // One bit for each.
  // The lines that this patch and those before it on the same base repeat without need.
  uint64_t waste;

  char* bytes() { return reinterpret_cast<char*>(this + 1); }
};

// The head of a page (level 0) or of a table of nodes one level down. Null stands for zeros.
struct alignas(16) ImageNode {
  std::atomic<uint64_t> references;
  uint16_t level;
  bool is_patch;
  uint32_t length;  // Bytes in a page, entries in a table.

  char* bytes() { return reinterpret_cast<char*>(this + 1); }
  ImageNode** entries() { return reinterpret_cast<ImageNode**>(this + 1); }
  ImagePatch& patch() { return *reinterpret_cast<ImagePatch*>(this + 1); }
};

namespace {

using Node = ImageNode;
constexpr size_t page_size = Image::page_size;
constexpr unsigned fan_out_bits = 4;
constexpr size_t fan_out = 1 << fan_out_bits;
constexpr size_t line_size = 64, page_lines = page_size / line_size;
// A patch with more lines would save too little to be worth the slower read.
constexpr int most_patched_lines = 40;
constexpr char zeros[page_size] = {};

constexpr size_t reach(unsigned level) { return page_size << (fan_out_bits * level); }

unsigned level_for(size_t size) {
  unsigned level = 0;
  while (reach(level) < size) ++level;
  return level;
}

// Knowing that a page is at most 4 KB, GCC would inline a string copy that is slower than libc's.
void copy_bytes(void* destination, const void* source, size_t size) {
#if defined(__GNUC__)
  asm("" : "+r"(size));
#endif
  std::memcpy(destination, source, size);
}

// Spare full pages, so that a loop of saves does not make malloc shrink and grow the heap. A
// thread that finds the pool busy goes to malloc: nothing waits, so a fork cannot deadlock.
class PagePool {
 public:
  void* take() {
    if (busy_.test_and_set(std::memory_order_acquire)) return nullptr;
    void* page = count_ ? spare_[--count_] : nullptr;
    busy_.clear(std::memory_order_release);
    return page;
  }

  bool give(void* page) {
    if (busy_.test_and_set(std::memory_order_acquire)) return false;
    bool fits = count_ < std::size(spare_);
    if (fits) spare_[count_++] = page;
    busy_.clear(std::memory_order_release);
    return fits;
  }

 private:
  std::atomic_flag busy_;
  size_t count_ = 0;
  void* spare_[4096] = {};
};

constinit PagePool pool;

Node* retain(Node* node) {
  if (node) node->references.fetch_add(1, std::memory_order_relaxed);
  return node;
}

void release(Node* node) {
  if (!node || node->references.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
  if (node->level) {
    std::for_each_n(node->entries(), node->length, release);
  } else if (node->is_patch) {
    release(node->patch().base);
  } else if (node->length == page_size && pool.give(node)) {
    return;
  }
  ::operator delete(node);
}

Node* new_page(const char* source, size_t length) {
  void* memory = length == page_size ? pool.take() : nullptr;
  if (!memory) memory = ::operator new(sizeof(Node) + length);
  Node* page = new (memory) Node{{1}, 0, false, uint32_t(length)};
  copy_bytes(page->bytes(), source, length);
  return page;
}

// Entry `index` of `node` seen as a table of `level`. A lower node stands at the table's start,
// which is how images of different sizes line up.
Node* entry(Node* node, unsigned level, size_t index) {
  if (!node) return nullptr;
  if (node->level < level) return index == 0 ? node : nullptr;
  return index < node->length ? node->entries()[index] : nullptr;
}

Node* lowered(Node* node, unsigned level) {
  while (node && node->level > level) node = node->entries()[0];
  return node;
}

// Calls `visit(offset in the page, offset in the patch)` for each of the lines.
void each_line(uint64_t lines, auto visit) {
  for (size_t at = 0; lines; lines &= lines - 1, at += line_size) {
    visit(std::countr_zero(lines) * line_size, at);
  }
}

bool is_same_line(const char* one, const char* other) {
  uint64_t first[line_size / 8], second[line_size / 8], difference = 0;
  std::memcpy(first, one, line_size);
  std::memcpy(second, other, line_size);
  for (size_t i = 0; i < line_size / 8; ++i) difference |= first[i] ^ second[i];
  return !difference;
}

Node* base_of(Node* page) { return page && page->is_patch ? page->patch().base : page; }

// Of a page that is not a patch.
const char* bytes_of(Node* page) { return page ? page->bytes() : zeros; }

// Copies out `length` bytes from `begin` on.
void read_page(Node* page, size_t begin, size_t length, char* out) {
  copy_bytes(out, bytes_of(base_of(page)) + begin, length);
  if (!page || !page->is_patch) return;
  each_line(page->patch().lines, [&](size_t line, size_t at) {
    const char* bytes = page->patch().bytes() + at;
    size_t from = std::max(line, begin), to = std::min(line + line_size, begin + length);
    if (to == from + line_size) {
      std::memcpy(out + (from - begin), bytes, line_size);
    } else if (from < to) {
      std::memcpy(out + (from - begin), bytes + (from - line), to - from);
    }
  });
}

bool holds(Node* page, const char* memory, size_t length) {
  if (page && page->is_patch) {
    char whole[page_size];
    read_page(page, 0, length, whole);
    return std::memcmp(whole, memory, length) == 0;
  }
  return (!page || page->length >= length) && std::memcmp(bytes_of(page), memory, length) == 0;
}

// A whole page of `memory` as `old` itself, or as a patch on the same base. Null if a new page is
// better: the patch would be large, or its stale lines have by now cost as much as a page.
Node* patched(Node* old, const char* memory) {
  Node* base = base_of(old);
  const char* before = bytes_of(base);
  if (base == old && std::memcmp(before, memory, page_size) == 0) return old;
  uint64_t lines = 0, repeated = 0;
  int count = 0;
  for (size_t line = 0; line < page_lines; ++line) {
    bool differs = !is_same_line(before + line * line_size, memory + line * line_size);
    lines |= uint64_t(differs) << line;
    if ((count += differs) > most_patched_lines) return nullptr;
  }
  uint64_t waste = 0;
  if (base != old) {
    ImagePatch& patch = old->patch();
    each_line(patch.lines, [&](size_t line, size_t at) {
      repeated += is_same_line(patch.bytes() + at, memory + line);
    });
    if (lines == patch.lines && repeated == uint64_t(count)) return old;
    waste = patch.waste + repeated;
  }
  if (waste > page_lines) return nullptr;
  void* block = ::operator new(sizeof(Node) + sizeof(ImagePatch) + count * line_size);
  Node* page = new (block) Node{{1}, 0, true, page_size};
  ImagePatch* patch = new (page + 1) ImagePatch{retain(base), lines, waste};
  each_line(lines, [&](size_t line, size_t at) {
    std::memcpy(patch->bytes() + at, memory + line, line_size);
  });
  return page;
}

// One pass over `size` bytes of memory, in rising order. The first `known` bytes equal an older
// image outside `suspects`.
struct Pass {
  size_t size;
  size_t known;
  std::span<const Span> suspects;
  std::vector<bool>* changed;
  bool makes_patches = false;

  bool is_suspect(size_t begin, unsigned level) {
    size_t end = std::min(size, begin + reach(level));
    while (!suspects.empty() && suspects.front().end <= begin) suspects = suspects.subspan(1);
    return end > known || (!suspects.empty() && suspects.front().begin < end);
  }

  size_t entries_at(size_t begin, unsigned level) const {
    return std::min(fan_out, (size - begin - 1) / reach(level - 1) + 1);
  }

  void note_change(size_t begin) {
    if (changed && begin / page_size < changed->size()) (*changed)[begin / page_size] = true;
  }

  // Gives `old` itself, without a new reference, if it still fits; else a new node.
  Node* capture(const char* memory, Node* old, size_t begin, unsigned level) {
    if (!is_suspect(begin, level)) return old;
    if (level == 0) {
      size_t length = std::min(page_size, size - begin);
      if (makes_patches && old && length == page_size && old->length == page_size) {
        Node* page = patched(old, memory + begin);
        return page ? page : new_page(memory + begin, length);
      }
      if (holds(old, memory + begin, length)) return old;
      note_change(begin);
      return holds(nullptr, memory + begin, length) ? nullptr : new_page(memory + begin, length);
    }
    Node* found[fan_out];
    size_t count = entries_at(begin, level), done = 0;
    try {
      bool same = true;
      for (; done < count; ++done) {
        Node* before = entry(old, level, done);
        found[done] = capture(memory, before, begin + done * reach(level - 1), level - 1);
        same &= found[done] == before;
      }
      if (same) return old;
      void* block = ::operator new(sizeof(Node) + count * sizeof(Node*));
      Node* table = new (block) Node{{1}, uint16_t(level), false, uint32_t(count)};
      for (size_t i = 0; i < count; ++i) {
        table->entries()[i] = found[i] == entry(old, level, i) ? retain(found[i]) : found[i];
      }
      return table;
    } catch (const std::bad_alloc&) {
      for (size_t i = 0; i < done; ++i) {
        if (found[i] != entry(old, level, i)) release(found[i]);
      }
      throw;
    }
  }

  void write(char* memory, Node* wanted, Node* held, size_t begin, unsigned level) {
    if (wanted == held && !is_suspect(begin, level)) return;
    if (level == 0) {
      size_t length = std::min(page_size, size - begin);
      if (holds(wanted, memory + begin, length)) return;
      note_change(begin);
      read_page(wanted, 0, length, memory + begin);
      return;
    }
    for (size_t i = 0, count = entries_at(begin, level); i < count; ++i) {
      write(memory, entry(wanted, level, i), entry(held, level, i), begin + i * reach(level - 1),
            level - 1);
    }
  }

  // The root of an image of `memory`, with a reference of its own.
  Node* capture_root(const void* memory, Node* old) {
    if (size == 0) return nullptr;
    unsigned level = level_for(size);
    old = lowered(old, level);
    Node* root = capture(static_cast<const char*>(memory), old, 0, level);
    return root == old ? retain(root) : root;
  }
};

}  // namespace

Image::~Image() { release(root_); }

std::shared_ptr<const Image> Image::copy(const void* source, size_t size, const Image* previous) {
  auto image = std::make_shared<Image>(Key{}, nullptr, size);
  Pass pass{size, 0, {}, nullptr};
  image->root_ = pass.capture_root(source, previous ? previous->root_ : nullptr);
  return image;
}

std::shared_ptr<const Image> Image::copy_changes(const void* source, size_t size,
                                                 const std::shared_ptr<const Image>& previous) {
  if (!previous) return copy(source, size, nullptr);
  Pass pass{size, 0, {}, nullptr, true};
  return successor(previous, pass.capture_root(source, previous->root_), size);
}

std::shared_ptr<const Image> Image::update(const void* source, size_t size,
                                           const std::shared_ptr<const Image>& previous,
                                           std::span<const Span> suspects,
                                           std::vector<bool>& changed) {
  if (!previous) return copy(source, size, nullptr);
  Pass pass{size, previous->size_, suspects, &changed};
  return successor(previous, pass.capture_root(source, previous->root_), size);
}

std::shared_ptr<const Image> Image::successor(const std::shared_ptr<const Image>& previous,
                                              Node* new_root, size_t size) {
  std::unique_ptr<Node, decltype(&release)> root(new_root, release);
  if (root.get() == previous->root_ && size == previous->size_) return previous;
  auto image = std::make_shared<Image>(Key{}, nullptr, size);
  image->root_ = root.release();
  return image;
}

ImageNode* Image::page_at(size_t offset) const {
  Node* node = root_;
  for (unsigned level = level_for(size_); level; --level) {
    node = entry(node, level, offset / reach(level - 1) % fan_out);
  }
  return node;
}

void Image::check_range(size_t offset, size_t size) const {
  if (offset > size_ || size > size_ - offset) throw std::out_of_range("read past an image's end");
}

void Image::read(size_t offset, size_t size, void* destination) const {
  check_range(offset, size);
  char* out = static_cast<char*>(destination);
  while (size) {
    size_t within = offset % page_size, length = std::min(size, page_size - within);
    read_page(page_at(offset), within, length, out);
    out += length, offset += length, size -= length;
  }
}

bool Image::equals(const Image& other, size_t offset, size_t size) const {
  check_range(offset, size);
  other.check_range(offset, size);
  while (size) {
    size_t within = offset % page_size, length = std::min(size, page_size - within);
    Node *ours = page_at(offset), *theirs = other.page_at(offset);
    if (ours != theirs) {
      char one[page_size], another[page_size];
      read_page(ours, within, length, one);
      read_page(theirs, within, length, another);
      if (std::memcmp(one, another, length)) return false;
    }
    offset += length, size -= length;
  }
  return true;
}

void Image::write_over(void* destination, const Image* held, std::span<const Span> suspects,
                       std::vector<bool>& changed) const {
  if (size_ == 0) return;
  unsigned level = level_for(size_);
  Pass pass{size_, held ? held->size_ : 0, suspects, &changed};
  pass.write(static_cast<char*>(destination), root_, held ? lowered(held->root_, level) : nullptr,
             0, level);
}

}  // namespace simsnap

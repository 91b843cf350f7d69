// Defines malloc for the whole worker. Freed blocks wait on a list per size class; all of the
// allocator's state is in the arena, so that restoring the arena restores it too.
#include "arena.hpp"

#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/single_threaded.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <new>

extern "C" {
void* __libc_malloc(size_t);
void* __libc_calloc(size_t, size_t);
void* __libc_realloc(void*, size_t);
void* __libc_memalign(size_t, size_t);
void __libc_free(void*);
}

namespace simsnap::arena {
namespace {

enum class Use : uint32_t { free, live, alias };

struct alignas(16) Header {
  union {
    size_t size;   // live: as asked for
    Header* next;  // free: on the same list; alias: the block that this aligned one lies in
  };
  uint32_t size_class;
  Use use;

  char* bytes() { return reinterpret_cast<char*>(this + 1); }
};

struct alignas(16) Head {
  size_t used;
  Header* free[256];
  Random random;
};

constexpr size_t least_growth = 16 << 20;
// Larger sizes have no size class.
constexpr size_t largest_block = size_t(1) << 46;

Head* head;
size_t mapped_size;
bool inside;
std::atomic_flag busy;
struct {
  uintptr_t begin, end;
} system_code[2];

struct Lock {
  Lock() {
    if (!__libc_single_threaded) {
      while (busy.test_and_set(std::memory_order_acquire)) {
      }
    }
  }
  ~Lock() { busy.clear(std::memory_order_release); }
};

// Steps of 16 bytes up to 128, then four classes to each doubling.
uint32_t class_for(size_t size) {
  if (size <= 128) return size ? (size - 1) / 16 : 0;
  unsigned shift = std::bit_width(size - 1) - 3;
  return 4 * (shift - 4) + ((size - 1) >> shift);
}

size_t capacity(uint32_t size_class) {
  if (size_class < 8) return 16 * (size_class + 1);
  return size_t(size_class % 4 + 5) << (size_class / 4 + 3);
}

char* base() { return reinterpret_cast<char*>(head); }
bool owns(const void* block) { return uintptr_t(block) - uintptr_t(head) < mapped_size; }
bool serves(const void* caller) { return inside && !is_system_code(caller); }

Header* header_of(const void* block) {
  Header* header = static_cast<Header*>(const_cast<void*>(block)) - 1;
  return header->use == Use::alias ? header->next : header;
}

void* map_near(void* address, size_t size) {
  return mmap(address, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

bool grow_to(size_t size) {
  const size_t more = (size - mapped_size + least_growth - 1) / least_growth * least_growth;
  void* memory = map_near(base() + mapped_size, more);
  if (memory == base() + mapped_size) {
    mapped_size += more;
    return true;
  }
  if (memory != MAP_FAILED) munmap(memory, more);
  return false;
}

void* allocate(size_t size) {
  if (size > largest_block) return nullptr;
  uint32_t size_class = class_for(size);
  Header* header;
  {
    Lock lock;
    if ((header = head->free[size_class])) {
      head->free[size_class] = header->next;
    } else {
      size_t end = head->used + sizeof(Header) + capacity(size_class);
      // With room to spare if it can be had: the next snapshot after a growth shares no pages.
      if (end > mapped_size && !grow_to(end + end / 2) && !grow_to(end)) return nullptr;
      header = reinterpret_cast<Header*>(base() + head->used);
      head->used = end;
    }
  }
  *header = {{size}, size_class, Use::live};
  // Code that reads what it never wrote then behaves the same whatever ran before.
  return std::memset(header->bytes(), 0, size);
}

void* allocate_aligned(size_t alignment, size_t size, const void* caller) {
  if (!serves(caller)) return __libc_memalign(alignment, size);
  if (alignment <= alignof(Header)) return allocate(size);
  void* whole = size < largest_block ? allocate(size + alignment) : nullptr;
  if (!whole) return nullptr;
  Header* alias = reinterpret_cast<Header*>((uintptr_t(whole) + alignment) & -alignment) - 1;
  *alias = {.next = header_of(whole), .size_class = 0, .use = Use::alias};
  return alias->bytes();
}

void release(void* block) {
  Header* header = header_of(block);
  if (header->use != Use::live) std::abort();  // Freed twice.
  Lock lock;
  header->use = Use::free;
  header->next = head->free[header->size_class];
  head->free[header->size_class] = header;
}

int note_system_code(dl_phdr_info* library, size_t, void*) {
  const uintptr_t known[] = {uintptr_t(&__libc_malloc), getauxval(AT_BASE)};
  uintptr_t end = 0;
  for (const auto& segment : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
    end = std::max(end, library->dlpi_addr + segment.p_vaddr + segment.p_memsz);
  }
  for (int i : {0, 1}) {
    if (library->dlpi_addr <= known[i] && known[i] < end)
      system_code[i] = {library->dlpi_addr, end};
  }
  return 0;
}

// Runs one of the C library's reentrant generators on the words in the arena.
template <class Call>
void with_generator(Call call) {
  Random& state = random_state();
  int32_t* words = state.table + 1;
  random_data data{words + state.front, words + state.rear, words, 3, 31, 3, words + 31};
  call(&data);
  state.front = data.fptr - words;
  state.rear = data.rptr - words;
}

}  // namespace

// Address space that is only reserved still counts against `ulimit -v`, and under strict overcommit
// against the whole machine. So the arena starts small, in the wide gap between the C library's
// heap and the libraries, where it can grow in place.
void start() {
  dl_iterate_phdr(note_system_code, nullptr);
  const uintptr_t middle = uintptr_t(sbrk(0)) / 2 + system_code[0].begin / 2;
  void* memory = map_near(reinterpret_cast<void*>(middle & -least_growth), least_growth);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  head = static_cast<Head*>(memory);
  head->used = sizeof(Head);
  mapped_size = least_growth;
  srand(1);
}

Bytes mapped() { return {base(), mapped_size}; }
Bytes used() { return {base(), head->used}; }
Random& random_state() { return head->random; }

Scope::Scope(bool wanted) : was_inside_(inside) { inside = wanted; }
Scope::~Scope() { inside = was_inside_; }

std::vector<Bytes> blocks() {
  std::vector<Bytes> found;
  for (size_t at = sizeof(Head), end = head->used; at < end;) {
    Header* header = reinterpret_cast<Header*>(base() + at);
    if (header->use == Use::live) found.emplace_back(header->bytes(), header->size);
    at += sizeof(Header) + capacity(header->size_class);
  }
  return found;
}

size_t size_of(const void* block) {
  if (!owns(block)) return 0;
  Header* header = header_of(block);
  return header->bytes() + header->size - static_cast<const char*>(block);
}

bool is_system_code(const void* address) {
  return std::ranges::any_of(system_code, [at = uintptr_t(address)](auto range) {
    return range.begin <= at && at < range.end;
  });
}

}  // namespace simsnap::arena

using namespace simsnap::arena;

extern "C" {

void* malloc(size_t size) {
  return serves(__builtin_return_address(0)) ? allocate(size) : __libc_malloc(size);
}

void* calloc(size_t count, size_t size) {
  if (!serves(__builtin_return_address(0))) return __libc_calloc(count, size);
  size_t total;
  return __builtin_mul_overflow(count, size, &total) ? nullptr : allocate(total);
}

void* realloc(void* block, size_t size) {
  if (!block && serves(__builtin_return_address(0))) return allocate(size);
  if (!owns(block)) return __libc_realloc(block, size);
  void* moved = allocate(size);
  if (!moved) return nullptr;
  std::memcpy(moved, block, std::min(size, size_of(block)));
  release(block);
  return moved;
}

void free(void* block) { owns(block) ? release(block) : __libc_free(block); }

void* aligned_alloc(size_t alignment, size_t size) {
  return allocate_aligned(alignment, size, __builtin_return_address(0));
}

int posix_memalign(void** block, size_t alignment, size_t size) {
  *block = allocate_aligned(alignment, size, __builtin_return_address(0));
  return *block ? 0 : ENOMEM;
}

void srand(unsigned seed) noexcept {
  with_generator([=](random_data* data) { srandom_r(seed, data); });
}

int rand() noexcept {
  int32_t value;
  with_generator([&](random_data* data) { random_r(data, &value); });
  return value;
}

// In the C library, too, these are the same generator.
void srandom(unsigned seed) noexcept { srand(seed); }
long random() noexcept { return rand(); }

}  // extern "C"

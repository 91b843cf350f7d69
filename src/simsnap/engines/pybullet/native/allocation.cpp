#include "allocation.hpp"

#include <cxxabi.h>
#include <malloc.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <new>
#include <sstream>

#include "symbols.hpp"

namespace simsnap::bullet {

constinit thread_local Routing routing;

namespace {

// False if the system is to free it.
bool take_back(void* block, bool is_engines = true) {
  Heap* heap = routing.heap;
  if (!heap) return false;
  if (heap->contains(block)) {
    heap->release(block);
    return true;
  }
  if (!heap->keeps_outside_blocks || !(is_engines || routing.in_server)) return false;
  if (kept_blocks_pipe >= 0 && block && write(kept_blocks_pipe, &block, sizeof block) < 0) _exit(1);
  return true;
}

void* engine_malloc(size_t size) {
  const Routing& now = routing;
  return now.serves_engine ? now.heap->allocate(size) : std::malloc(size);
}

void engine_free(void* block) {
  if (!take_back(block)) std::free(block);
}

void* engine_calloc(size_t count, size_t each) {
  size_t size;
  void* block = __builtin_mul_overflow(count, each, &size) ? nullptr : engine_malloc(size);
  return block ? std::memset(block, 0, size) : nullptr;
}

void* engine_realloc(void* block, size_t size) {
  if (!block) return engine_malloc(size);
  Heap* heap = routing.heap;
  bool inside = heap && heap->contains(block);
  if (!inside && !(heap && heap->keeps_outside_blocks)) return std::realloc(block, size);
  size_t capacity = inside ? Heap::capacity_of(block) : malloc_usable_size(block);
  if (size <= capacity) return block;
  void* larger = engine_malloc(size);
  if (!larger) return nullptr;
  std::memcpy(larger, block, capacity);
  take_back(block);
  return larger;
}

// The operators, one instance per library and symbol: each passes on to what it replaced.
template <bool Routing::*serves, int symbol>
struct New {
  static inline void* (*replaced)(size_t);
  static void* hook(size_t size) {
    const Routing& now = routing;
    if (!(now.*serves)) return replaced(size);
    if (void* block = now.heap->allocate(size)) return block;
    throw std::bad_alloc();
  }
};

template <bool Routing::*serves, int symbol, class... Size>
struct Delete {
  static inline void (*replaced)(void*, Size...);
  static void hook(void* block, Size... size) {
    if (!take_back(block, serves == &Routing::serves_engine)) replaced(block, size...);
  }
};

template <class Operator>
bool redirect_operator(const Library& library, const char* symbol) {
  // Another thread may call the hook before `redirect` returns.
  Operator::replaced = reinterpret_cast<decltype(Operator::replaced)>(library.find(symbol));
  auto* before = library.redirect(symbol, &Operator::hook);
  if (before) Operator::replaced = before;
  return before;
}

// False if the library has no slots for plain `new` and `delete`.
template <bool Routing::*serves>
bool redirect_operators(const Library& library) {
  bool frees = redirect_operator<Delete<serves, 0>>(library, "_ZdlPv");
  redirect_operator<Delete<serves, 1>>(library, "_ZdaPv");
  frees |= redirect_operator<Delete<serves, 2, size_t>>(library, "_ZdlPvm");
  redirect_operator<Delete<serves, 3, size_t>>(library, "_ZdaPvm");
  if (!frees) return false;
  redirect_operator<New<serves, 1>>(library, "_Znam");
  return redirect_operator<New<serves, 0>>(library, "_Znwm");
}

// A function's static object outlives the connection during whose call it is made.
constinit thread_local struct {
  int depth;
  Routing outer;
} static_setup{};

int begin_static(__cxxabiv1::__guard* guard) {
  int needed = __cxxabiv1::__cxa_guard_acquire(guard);
  if (needed && static_setup.depth++ == 0) {
    static_setup.outer = std::exchange(routing, {routing.heap});
  }
  return needed;
}

template <void (*finish)(__cxxabiv1::__guard*) noexcept>
void end_static(__cxxabiv1::__guard* guard) {
  if (--static_setup.depth == 0) routing = static_setup.outer;
  finish(guard);
}

}  // namespace

void redirect_runtime_allocation() {
  static const bool redirected = [] {
    // The locale builds its tables for numbers on first use, and keeps them.
    std::stringstream numbers;
    double number;
    numbers << 0.5;
    numbers >> number;
    return redirect_operators<&Routing::serves_runtime>(
        Library::containing(engine->find("_ZSt9terminatev")));
  }();
  if (!redirected) throw std::runtime_error("this libstdc++ has no import slots for its allocator");
}

void redirect_allocation() {
  redirect_operators<&Routing::serves_engine>(*engine);
  engine->redirect("free", engine_free);
  engine->redirect("realloc", engine_realloc);
  engine->redirect("malloc", engine_malloc);
  engine->redirect("calloc", engine_calloc);
  engine->redirect("__cxa_guard_acquire", begin_static);
  engine->redirect("__cxa_guard_release", end_static<__cxxabiv1::__cxa_guard_release>);
  engine->redirect("__cxa_guard_abort", end_static<__cxxabiv1::__cxa_guard_abort>);
}

}  // namespace simsnap::bullet

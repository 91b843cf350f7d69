#include "write_watch.hpp"

#if defined(__linux__) && (defined(__x86_64__) || defined(__aarch64__))

#include <fcntl.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>

namespace simsnap {
namespace {

// The kernel's interface, spelled out because build machines often have older headers.
#if defined(__x86_64__)
constexpr long userfaultfd_call = 323;
#else
constexpr long userfaultfd_call = 282;
#endif
constexpr int user_mode_only = 1;
constexpr uint64_t api_version = 0xAA, register_for_writes = 1 << 1, protect_from_writes = 1 << 0;
constexpr uint64_t feature_wp_unpopulated = 1 << 13, feature_wp_async = 1 << 15;
constexpr uint64_t scan_check_wp_async = 1 << 1, page_is_written = 1 << 1;

struct Handshake {
  uint64_t api, features, ioctls;
};
struct Range {
  uint64_t start, length;
};
struct Registration {
  Range range;
  uint64_t mode, ioctls;
};
struct Protection {
  Range range;
  uint64_t mode;
};
struct ScanRequest {
  uint64_t size, flags, start, end, walk_end, vec, vec_len, max_pages;
  uint64_t category_inverted, category_mask, category_anyof_mask, return_mask;
};
struct ScanResult {
  uint64_t start, end, categories;
};
constexpr unsigned long shake_hands = _IOWR(0xAA, 0x3F, Handshake),
                        register_range = _IOWR(0xAA, 0, Registration),
                        unregister_range = _IOR(0xAA, 1, Range),
                        protect_range = _IOWR(0xAA, 6, Protection),
                        pagemap_scan = _IOWR('f', 16, ScanRequest);

// Comparing this much costs less than asking the kernel.
constexpr size_t smallest_watched = 32 * 1024;

uintptr_t system_page() {
  static const uintptr_t size = sysconf(_SC_PAGESIZE);
  return size;
}
uintptr_t round_down(uintptr_t address) { return address & ~(system_page() - 1); }
uintptr_t round_up(uintptr_t address) { return round_down(address + system_page() - 1); }

// Each extension module has one of these. The kernel refuses a range that another module's
// descriptor has, and `ranges` does the same within a module: two watches over one page would
// hide writes from each other.
struct Kernel {
  std::mutex lock;
  uint64_t process = 1;  // Changes in a forked child, which inherits no protection.
  bool opened = false;
  int faults = -1, pagemap = -1;
  std::map<uintptr_t, uintptr_t> ranges;

  bool open() {
    if (!opened) {
      opened = true;
      faults = syscall(userfaultfd_call, O_CLOEXEC | O_NONBLOCK | user_mode_only);
      pagemap = ::open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
      Handshake api{api_version, feature_wp_unpopulated | feature_wp_async, 0};
      if (faults < 0 || pagemap < 0 || ioctl(faults, shake_hands, &api) != 0) close();
    }
    return faults >= 0;
  }

  void close() {
    if (faults >= 0) ::close(faults);
    if (pagemap >= 0) ::close(pagemap);
    faults = pagemap = -1;
  }

  // The inherited descriptors still speak of the parent's memory.
  void enter_child() {
    close();
    opened = false;
    ranges.clear();
    ++process;
    lock.unlock();
  }
};

Kernel& kernel() {
  static Kernel* const instance = [] {
    pthread_atfork([] { kernel().lock.lock(); }, [] { kernel().lock.unlock(); },
                   [] { kernel().enter_child(); });
    return new Kernel;
  }();
  return *instance;
}

bool turned_off() {
  const char* value = std::getenv("SIMSNAP_COMPARE_PAGES");
  return value && *value && std::strcmp(value, "0") != 0;
}

long page_faults() {
  rusage usage;
  return getrusage(RUSAGE_SELF, &usage) == 0 ? usage.ru_minflt + usage.ru_majflt : -1;
}

void append(std::vector<Span>& spans, Span span) {
  if (span.begin >= span.end) return;
  if (!spans.empty() && spans.back().end == span.begin) {
    spans.back().end = span.end;
  } else {
    spans.push_back(span);
  }
}

}  // namespace

WriteWatch::WriteWatch(void* address, size_t size)
    : address_(reinterpret_cast<uintptr_t>(address)),
      first_(round_up(address_)),
      last_(round_down(address_ + size)) {}

WriteWatch::~WriteWatch() { stop(); }

bool WriteWatch::active() const { return registered_ && process_ == kernel().process; }

void WriteWatch::start() {
  Kernel& k = kernel();
  std::lock_guard guard(k.lock);
  process_ = k.process;
  registered_ = false;
  faults_ = -1;
  if (last_ < first_ + smallest_watched || turned_off() || !k.open()) return;
  auto next = k.ranges.lower_bound(last_);
  if (next != k.ranges.begin() && std::prev(next)->second > first_) return;
  Registration request{{first_, last_ - first_}, register_for_writes, 0};
  if (ioctl(k.faults, register_range, &request) != 0) return;
  k.ranges[first_] = last_;
  registered_ = true;
}

void WriteWatch::stop() {
  if (!active()) return;
  Kernel& k = kernel();
  std::lock_guard guard(k.lock);
  Range range{first_, last_ - first_};
  ioctl(k.faults, unregister_range, &range);
  k.ranges.erase(first_);
  registered_ = false;
}

const std::vector<Span>& WriteWatch::open_spans(size_t size) {
  if (process_ != kernel().process) start();
  if (registered_) {
    // A page opens only through a fault, and counting those is far cheaper than a scan.
    long faults = page_faults();
    if (faults >= 0 && faults == faults_ && size == scanned_size_) return open_;
    faults_ = -1;
    if (scan(size)) {
      faults_ = faults;
      scanned_size_ = size;
      return open_;
    }
    stop();
  }
  open_.assign(1, {0, size});
  return open_;
}

bool WriteWatch::scan(size_t size) {
  uintptr_t end = std::clamp(round_down(address_ + size), first_, last_);
  open_.clear();
  append(open_, {0, std::min(size, first_ - address_)});
  ScanResult results[256] = {};
  for (uintptr_t from = first_; from < end;) {
    ScanRequest request{};
    request.size = sizeof request;
    request.flags = scan_check_wp_async;
    request.start = from;
    request.end = end;
    request.vec = reinterpret_cast<uintptr_t>(results);
    request.vec_len = std::size(results);
    request.category_mask = request.return_mask = page_is_written;
    int count = ioctl(kernel().pagemap, pagemap_scan, &request);
    if (count < 0 || request.walk_end <= from) return false;
    for (const ScanResult& each : std::span(results, count)) {
      append(open_, {each.start - address_, each.end - address_});
    }
    from = count ? std::max(request.walk_end, results[count - 1].end) : request.walk_end;
  }
  append(open_, {end - address_, size});
  return true;
}

void WriteWatch::protect(Span span) {
  uintptr_t begin = std::max(first_, round_up(address_ + span.begin));
  uintptr_t end = std::min(last_, round_down(address_ + span.end));
  if (!active() || begin >= end) return;
  // If this fails the pages stay open, and the next scan says so.
  Protection request{{begin, end - begin}, protect_from_writes};
  ioctl(kernel().faults, protect_range, &request);
  faults_ = -1;
}

}  // namespace simsnap

#else

// No other system is asked, so every page is always open.
namespace simsnap {

WriteWatch::WriteWatch(void*, size_t) : address_(0), first_(0), last_(0) {}
WriteWatch::~WriteWatch() = default;
bool WriteWatch::active() const { return false; }
void WriteWatch::protect(Span) {}

const std::vector<Span>& WriteWatch::open_spans(size_t size) {
  open_.assign(1, {0, size});
  return open_;
}

}  // namespace simsnap

#endif

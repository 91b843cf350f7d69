// Asks the kernel which pages were written, with no signal handler and no privilege.
#pragma once

#include <cstdint>
#include <vector>

#include "image.hpp"

namespace simsnap {

// Watches the whole system pages of a range, through userfaultfd's asynchronous write protection
// and PAGEMAP_SCAN (Linux 6.7). A page is open until `protect`, and again after its first write.
// Spans are offsets from the range's start. SIMSNAP_COMPARE_PAGES=1 turns all watching off.
class WriteWatch {
 public:
  WriteWatch(void* address, size_t size);
  WriteWatch(const WriteWatch&) = delete;
  WriteWatch& operator=(const WriteWatch&) = delete;
  ~WriteWatch();

  // What is open within the first `size` bytes: all of them, where the kernel cannot tell.
  const std::vector<Span>& open_spans(size_t size);
  // Protects the whole pages inside `span`.
  void protect(Span span);
  bool active() const;

 private:
  void start();
  void stop();
  bool scan(size_t size);

  uintptr_t address_;
  uintptr_t first_, last_;  // The whole pages.
  bool registered_ = false;
  uint64_t process_ = 0;
  std::vector<Span> open_;
  // `open_` is of this many bytes, and holds until the process takes another page fault.
  size_t scanned_size_ = 0;
  long faults_ = -1;
};

}  // namespace simsnap

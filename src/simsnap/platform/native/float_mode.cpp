#include "float_mode.hpp"

#include <cfenv>
#include <cfloat>

#if defined(__x86_64__) || defined(_M_X64)
#include <xmmintrin.h>
#endif

namespace simsnap {

#if defined(__x86_64__) || defined(_M_X64)

uint64_t float_mode() {
  uint16_t x87 = 0x0200;  // As Windows sets it. Microsoft's compiler cannot read it.
#if defined(__GNUC__)
  __asm__ volatile("fnstcw %0" : "=m"(x87));
#endif
  return (_mm_getcsr() & 0xE040u) | uint64_t(x87 & 0x0F00u) << 32;
}

std::string describe_float_mode(uint64_t mode) {
  const char* rounding[] = {"to nearest", "down", "up", "to zero"};
  const char* precision[] = {"24", "reserved", "53", "64"};
  std::string text = std::string("rounding ") + rounding[mode >> 13 & 3];
  if (mode & 0x8000) text += ", flush to zero";
  if (mode & 0x40) text += ", denormals are zero";
  if ((mode >> 42 & 3) != (mode >> 13 & 3)) {
    text += std::string(", x87 rounding ") + rounding[mode >> 42 & 3];
  }
  return text + ", x87 precision " + precision[mode >> 40 & 3];
}

#elif defined(__aarch64__)

uint64_t float_mode() {
  uint64_t control;
  __asm__ volatile("mrs %0, fpcr" : "=r"(control));
  return control & 0x01C00000u;
}

std::string describe_float_mode(uint64_t mode) {
  const char* rounding[] = {"to nearest", "up", "down", "to zero"};
  return std::string("rounding ") + rounding[mode >> 22 & 3] +
         (mode >> 24 & 1 ? ", flush to zero" : "");
}

#else

// Standard C has no call that tells whether subnormals are flushed, so make one and look.
uint64_t float_mode() {
  volatile double smallest = DBL_MIN;
  volatile double half = smallest / 2;
  return uint64_t(std::fegetround()) << 1 | (half == 0);
}

std::string describe_float_mode(uint64_t mode) {
  int rounding = int(mode >> 1);
  std::string text = rounding == FE_TONEAREST  ? "rounding to nearest"
                     : rounding == FE_UPWARD   ? "rounding up"
                     : rounding == FE_DOWNWARD ? "rounding down"
                                               : "rounding to zero";
  return mode & 1 ? text + ", flush to zero" : text;
}

#endif

}  // namespace simsnap

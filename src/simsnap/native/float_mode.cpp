#include "float_mode.hpp"

namespace simsnap {

#if defined(__x86_64__)

uint64_t float_mode() {
  uint16_t x87;
  __asm__ volatile("fnstcw %0" : "=m"(x87));
  return (__builtin_ia32_stmxcsr() & 0xE040u) | uint64_t(x87 & 0x0F00u) << 32;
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
#error "simsnap reads the floating-point mode on x86-64 and AArch64 only"
#endif

}  // namespace simsnap

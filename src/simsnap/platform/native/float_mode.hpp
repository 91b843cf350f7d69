// The floating-point mode of the calling thread.
#pragma once

#include <cstdint>
#include <string>

namespace simsnap {

// The control bits only: the sticky exception flags change all the time and affect no result.
uint64_t float_mode();
std::string describe_float_mode(uint64_t mode);

}  // namespace simsnap

// Questions about this process's memory that every operating system can answer.
#pragma once

#include <cstddef>

namespace simsnap {

// The address of a symbol that the library holding `address` exports, or null.
void* symbol_beside(const void* address, const char* name);

// Whether reading these bytes would not crash. It takes system calls: keep it off hot paths.
bool is_readable(const void* address, size_t size);

}  // namespace simsnap

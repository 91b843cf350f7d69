// The messages between Python and the worker: lists of byte strings, each led by its length.
#pragma once

#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>

namespace simsnap {

// A request that was turned down before it changed anything.
struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Request {
 public:
  explicit Request(std::string_view bytes) : rest_(bytes) {}

  bool done() const { return rest_.empty(); }
  std::string_view bytes() { return take(as_number(take(sizeof(int64_t)))); }
  std::string text() { return std::string(bytes()); }
  int64_t number() { return as_number(bytes()); }

 private:
  std::string_view take(size_t size) {
    if (size > rest_.size()) throw Refusal("a request was cut short");
    std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  static int64_t as_number(std::string_view bytes) {
    int64_t number = 0;
    if (bytes.size() != sizeof number) throw Refusal("a request lacks a number");
    std::memcpy(&number, bytes.data(), sizeof number);
    return number;
  }

  std::string_view rest_;
};

class Reply {
 public:
  Reply& add(std::string_view bytes) {
    int64_t size = bytes.size();
    bytes_.append(reinterpret_cast<const char*>(&size), sizeof size).append(bytes);
    return *this;
  }
  Reply& add(int64_t number) {
    return add({reinterpret_cast<const char*>(&number), sizeof number});
  }

  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

// Sends a message of SOFA's, at one of Python's logging levels, along with the next reply.
void log(int level, std::string_view sender, std::string_view text);

// The scene library's entry point.
using Serve = void(std::string_view command, Request& request, Reply& reply);

}  // namespace simsnap

// Reads untrusted MessagePack, one item at a time.
#pragma once

#include <cstdint>
#include <string_view>

#include "tree.hpp"

namespace simsnap {

struct Item {
  enum Kind { kNil, kBool, kWhole, kNegative, kFloat, kDouble, kList, kText, kBytes, kExtension };
  Kind kind;
  // The bits of a number, the length of a list, or the code of an extension.
  uint64_t number = 0;
  std::string_view content = {};
};

// Every read goes through `take`, which checks the bounds.
class Cursor {
 public:
  explicit Cursor(std::string_view rest) : rest_(rest) {}

  bool at_end() const { return rest_.empty(); }

  // Of a list, it reads only the length.
  Item next() {
    uint64_t tag = number(1);
    if (tag < 0x80) return {Item::kWhole, tag};
    if (tag >= 0xe0) return {Item::kNegative, tag - 256};
    if (tag >= 0xa0 && tag < 0xc0) return {Item::kText, 0, take(tag - 0xa0)};
    if (tag >= 0x90 && tag < 0xa0) return {Item::kList, tag - 0x90};
    switch (tag) {
      case 0xc0: return {Item::kNil};
      case 0xc2: case 0xc3: return {Item::kBool, tag - 0xc2};
      case 0xc4: case 0xc5: case 0xc6: return {Item::kBytes, 0, take(number(1 << (tag - 0xc4)))};
      case 0xc7: case 0xc8: case 0xc9: return extension(number(1 << (tag - 0xc7)));
      case 0xca: return {Item::kFloat, number(4)};
      case 0xcb: return {Item::kDouble, number(8)};
      case 0xcc: case 0xcd: case 0xce: case 0xcf: return {Item::kWhole, number(1 << (tag - 0xcc))};
      case 0xd0: case 0xd1: case 0xd2: case 0xd3: return with_sign(1 << (tag - 0xd0));
      case 0xd4: case 0xd5: case 0xd6: case 0xd7: case 0xd8: return extension(1 << (tag - 0xd4));
      case 0xd9: case 0xda: case 0xdb: return {Item::kText, 0, take(number(1 << (tag - 0xd9)))};
      case 0xdc: case 0xdd: return {Item::kList, number(2 << (tag - 0xdc))};
      default: throw Malformed{"the tree is malformed: it holds a map, or no MessagePack"};
    }
  }

  // Passes over one item and all that is in it, which proves each list as long as it claims.
  std::string_view skip() {
    std::string_view start = rest_;
    for (uint64_t pending = 1; pending; --pending) {
      Item item = next();
      if (item.kind == Item::kList) pending += item.number;
      if (pending - 1 > rest_.size()) cut_short();
    }
    return start.substr(0, start.size() - rest_.size());
  }

 private:
  [[noreturn]] static void cut_short() { throw Malformed{"the tree is malformed: it ends early"}; }

  std::string_view take(uint64_t size) {
    if (size > rest_.size()) cut_short();
    std::string_view taken(rest_.data(), size);
    rest_.remove_prefix(size);
    return taken;
  }

  uint64_t number(int width) {
    uint64_t sum = 0;
    for (char byte : take(width)) sum = sum << 8 | uint8_t(byte);
    return sum;
  }

  Item with_sign(int width) {
    int unused = 64 - 8 * width;
    int64_t value = int64_t(number(width) << unused) >> unused;
    return {value < 0 ? Item::kNegative : Item::kWhole, uint64_t(value)};
  }

  Item extension(uint64_t size) {
    uint64_t code = number(1);
    return {Item::kExtension, code, take(size)};
  }

  std::string_view rest_;
};

}  // namespace simsnap

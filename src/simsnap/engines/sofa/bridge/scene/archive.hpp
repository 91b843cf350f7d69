// What a hook is given. One hook serves to save, to load, and to say which memory it answers for.
#pragma once

#include "data_view.hpp"
#include "graph.hpp"

namespace simsnap {

using Fields = std::vector<std::pair<std::string, Value>>;

template <class Number>
std::string dtype_of() {
  const char* kind = std::is_floating_point_v<Number> ? "f" : std::is_signed_v<Number> ? "i" : "u";
  return kind + std::to_string(sizeof(Number));
}

class Archive {
 public:
  enum class Mode { save, load, cover };

  Archive(Mode mode, Fields& fields, const Graph& graph, const AddressSpace& addresses)
      : graph(graph), addresses(addresses), mode_(mode), fields_(fields) {}

  bool loading() const { return mode_ == Mode::load; }

  // A member that is one number, or a struct made of one type of number.
  template <class Number = void, class T>
  void value(const std::string& name, T& member) {
    using Part = std::conditional_t<std::is_void_v<Number>, T, Number>;
    cover(member);
    if (mode_ == Mode::save) put(name, dtype_of<Part>(), 0, &member, sizeof member);
    if (!loading()) return;
    std::string_view bytes = take(name, dtype_of<Part>(), sizeof member);
    require(bytes.size() == sizeof member, name);
    std::memcpy(static_cast<void*>(&member), bytes.data(), sizeof member);
  }

  // A vector of the same.
  template <class Number = void, class T>
  void list(const std::string& name, std::vector<T>& member) {
    using Part = std::conditional_t<std::is_void_v<Number>, T, Number>;
    cover(member);
    if (mode_ == Mode::save) {
      put(name, dtype_of<Part>(), sizeof(T) / sizeof(Part), member.data(),
          member.size() * sizeof(T));
    }
    if (!loading()) return;
    std::string_view bytes = take(name, dtype_of<Part>(), sizeof(T));
    member.resize(bytes.size() / sizeof(T));
    std::copy_n(bytes.data(), bytes.size(), reinterpret_cast<char*>(member.data()));
  }

  // A vector of such vectors.
  template <class Number = void, class Row>
  void rows(const std::string& name, std::vector<Row>& member) {
    std::vector<uint32_t> sizes;
    std::vector<typename Row::value_type> flat;
    for (const Row& row : member) {
      sizes.push_back(row.size());
      flat.insert(flat.end(), row.begin(), row.end());
    }
    cover(member);
    list<Number>(name, flat);
    list(name + " rows", sizes);
    if (!loading()) return;
    member.clear();
    auto next = flat.begin();
    for (uint32_t size : sizes) {
      require(size <= flat.end() - next, name);
      member.emplace_back().assign(next, next + size);
      next += size;
    }
  }

  // A map from numbers to numbers.
  template <class Key, class Mapped>
  void table(const std::string& name, std::map<Key, Mapped>& member) {
    std::vector<std::array<int64_t, 2>> pairs;
    for (auto [key, mapped] : member) pairs.push_back({int64_t(key), int64_t(mapped)});
    cover(member);
    list<int64_t>(name, pairs);
    if (!loading()) return;
    member.clear();
    for (auto [key, mapped] : pairs) member[key] = mapped;
  }

  // Members that are saved some other way, or that each step writes before it reads them.
  template <class... T>
  void cover(const T&... members) {
    (cover_bytes(&members, sizeof members), ...);
  }
  void cover_bytes(const void* address, size_t size);

  void text(const std::string& name, std::string& member);
  bool has(const std::string& name) const;
  // Whether to archive a field that a tree has only if it is `needed`.
  bool wants(const std::string& name, bool needed) const {
    return loading() ? has(name) : needed || mode_ == Mode::cover;
  }
  // Refuses a loaded field that does not fit the scene.
  static void require(bool fits, const std::string& name);

  const Graph& graph;
  const AddressSpace& addresses;
  std::vector<std::string_view> covered;

 private:
  void put(const std::string& name, std::string dtype, int64_t width, const void* bytes,
           size_t size);
  std::string_view take(const std::string& name, const std::string& dtype, size_t unit) const;

  Mode mode_;
  Fields& fields_;
};

// Where `wanted` stands in `all`, or -1.
template <class T, class U>
int32_t index_in(const std::vector<T*>& all, U* wanted) {
  auto found = std::find(all.begin(), all.end(), wanted);
  return found == all.end() ? -1 : found - all.begin();
}

// The reverse, for an index from a file.
template <class T>
T* at_index(const std::vector<T*>& all, int64_t index, const std::string& name) {
  Archive::require(index >= 0 && size_t(index) < all.size(), name);
  return all[index];
}

}  // namespace simsnap

// Lets a SOFA component save the state that it keeps outside its Data. It needs C++20 and no
// library, so a plugin that uses it also runs without simsnap. You may copy this file (MIT).
//
//   class Fatigue : public ForceField<Vec3Types>, public simsnap::HasInternalState {
//     void saveInternalStateIn(simsnap::InternalState& state) const override {
//       state.save("damage", m_damage);
//     }
//     void loadInternalStateFrom(const simsnap::InternalState& state) override {
//       state.load("damage", m_damage);
//     }
//   };
#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <ranges>
#include <string>
#include <string_view>
#include <type_traits>

namespace simsnap {
// Compiled plugins rely on the virtual functions below, so a change to them needs a new namespace.
inline namespace hooks_v1 {

// Named values. Each is a number, a string, a value of fixed size such as a Vec, a Mat or a struct
// without pointers, or a vector, deque or list of values of fixed size.
class InternalState {
 public:
  template <class T>
  void save(const std::string& name, const T& member) {
    ignore(member);
    std::string bytes;
    if constexpr (is_list<T>) {
      for (const typename T::value_type& item : member) bytes.append(bytes_of(item));
    } else {
      bytes = bytes_of(member);
    }
    put(name.c_str(), shape_of<T>(), bytes);
  }

  // Throws if the snapshot lacks the value, or has one of another type or size.
  template <class T>
  void load(const std::string& name, T& member) const {
    const std::string_view bytes = take(name.c_str(), shape_of<T>());
    if constexpr (is_list<T>) {
      member.clear();
      for (std::size_t at = 0; at < bytes.size(); at += sizeof(typename T::value_type)) {
        typename T::value_type item{};
        std::memcpy(static_cast<void*>(&item), bytes.data() + at, sizeof item);
        member.push_back(item);
      }
    } else {
      std::memcpy(static_cast<void*>(std::addressof(member)), bytes.data(), sizeof member);
    }
  }

  // Members that may change although `save` does not get them: those that you save in another
  // form, that the load hook computes again, or that each step writes before it reads them.
  template <class... T>
  void ignore(const T&... members) {
    (cover(std::addressof(members), sizeof members), ...);
  }

 protected:
  struct Shape {
    char kind;  // 'f', 'i' or 'u' for numbers, 't' for text, and 'b' for other bytes.
    bool is_list;
    std::size_t number_size, item_size;
  };

  ~InternalState() = default;
  virtual void put(const char* name, Shape shape, std::string_view bytes) = 0;
  virtual std::string_view take(const char* name, Shape shape) const = 0;
  virtual void cover(const void* address, std::size_t size) = 0;

 private:
  template <class T>
  static constexpr bool is_list = requires(T list, typename T::value_type item) {
    list.push_back(item);
  };

  template <class T>
  static std::string_view bytes_of(const T& value) {
    return {reinterpret_cast<const char*>(std::addressof(value)), sizeof value};
  }

  template <class T>
  static constexpr Shape numbers_in() {
    if constexpr (std::is_arithmetic_v<T> && sizeof(T) <= 8) {
      const char kind = std::is_floating_point_v<T> ? 'f' : std::is_signed_v<T> ? 'i' : 'u';
      return {kind, false, sizeof(T), sizeof(T)};
    } else if constexpr (std::is_enum_v<T>) {
      return numbers_in<std::underlying_type_t<T>>();
    } else if constexpr (std::is_array_v<T>) {
      return numbers_in<std::remove_extent_t<T>>();
    } else if constexpr (requires { typename T::value_type; }) {
      return numbers_in<typename T::value_type>();
    } else {
      return {'b', false, 1, 1};
    }
  }

  template <class T, bool in_list = false>
  static constexpr Shape shape_of() {
    if constexpr (std::is_same_v<T, std::string> && !in_list) {
      return {'t', true, 1, 1};
    } else if constexpr (is_list<T> && !in_list) {
      return shape_of<typename T::value_type, true>();
    } else {
      static_assert(std::is_trivially_destructible_v<T> && !std::is_pointer_v<T> &&
                        !std::is_polymorphic_v<T> && !std::ranges::borrowed_range<T>,
                    "simsnap cannot save this type: save its parts, and `ignore` the member");
      return {numbers_in<T>().kind, in_list, numbers_in<T>().number_size, sizeof(T)};
    }
  }
};

// Derive from this publicly, beside the component's own base. Both hooks run between steps.
class HasInternalState {
 public:
  // It must change nothing.
  virtual void saveInternalStateIn(InternalState& state) const = 0;
  // It runs after the component's Data are restored, and may run twice. Throw a std::exception to
  // refuse the values.
  virtual void loadInternalStateFrom(const InternalState& state) = 0;

 protected:
  ~HasInternalState() = default;
};

}  // namespace hooks_v1
}  // namespace simsnap

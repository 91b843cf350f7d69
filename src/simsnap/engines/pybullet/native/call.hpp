// A running call of one of PyBullet's Python functions, and the hooks below it that tell which
// connection it is about.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "allocation.hpp"
#include "arguments.hpp"
#include "connection.hpp"
#include "file_access.hpp"
#include "objects.hpp"

namespace simsnap::bullet {

struct Signature {
  const char* format;
  char** keywords;
};

// Calls nest, since an argument's __float__ may call PyBullet again. The collector is off during
// one: a finalizer could otherwise restore the heap that the call is reading.
class Call {
 public:
  Call();
  Call(const Call&) = delete;
  ~Call();

  void bind(Connection& target);

  Connection* connection = nullptr;  // Null for GUI and remote ones.
  bool bound = false;
  bool submitted = false;
  // Whether the files that it opens go in the journal.
  bool journaled = false;
  // Set for calls that may change the settings; gets the ones before.
  Settings* settings_before = nullptr;
  // Set for calls after which the connection allocates from the system.
  const char* escapes = nullptr;
  // Whether it is startStateLogging. What that allocates must outlast a restore.
  bool starts_log = false;
  Counters counters_before;
  // In the signature that they fitted, and how many signatures were tried before it.
  Arguments arguments;
  int signatures_tried = 0;
  // If set, collects every signature, and none fits.
  std::vector<Signature>* probe = nullptr;
  Reading files;

 private:
  Call* outer_;
  Reading* outer_reading_;
  Routed routed_{{}};
  NoCollection no_collection_;
};

// Why the last DIRECT connection that got no heap did not, and the remedy.
inline std::string why_no_heap;

// Throws std::runtime_error, and changes nothing, if the library lacks a function.
void confirm_client_functions();
// Throws too. The hooks only pass calls on until the module's functions are wrapped.
void redirect_client_functions();

// Builds a new, empty client in a connection, in place of any that it had.
void rebuild_client(Connection& connection);
// Calls one of Bullet's own functions that takes only integers and pointers, as the server would.
uintptr_t call_inside(Connection& connection, uintptr_t function, std::array<uintptr_t, 6> arguments);
// How many texture ids the connection has handed out. resetSimulation does not take them back.
int count_textures(Connection& connection);

}  // namespace simsnap::bullet

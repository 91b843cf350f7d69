// One DIRECT connection: its heap, its copy of the globals and its journal. Needs the GIL.
#pragma once

#include <memory>
#include <optional>

#include "globals.hpp"
#include "heap.hpp"
#include "journal.hpp"

namespace simsnap::bullet {

class Connection;

// The journal's record of them.
std::string record_of(const Settings& settings);

struct State {
  std::shared_ptr<Connection> connection;  // Keeps the heap's addresses reserved.
  std::shared_ptr<const Image> image;
  Globals globals;
  Journal journal;
  // Why fields cannot restore it, once that was tried; empty if they can.
  std::optional<std::string> replay_because = {};
  std::shared_ptr<const std::string> fields = {};  // As that trial read them.
};

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  // The open connections.
  static const std::vector<std::shared_ptr<Connection>>& all();
  static Connection* with_handle(void* handle);
  // Puts a connection's globals in the engine's variables; null stands for the process's own,
  // which GUI and remote connections use.
  static void activate(Connection* connection);
  // After a call on `source` that may have changed a setting: passes the change on to all.
  static void spread_settings(Connection* source, const Settings& before);
  static Settings settings_of(Connection* connection);

  Connection();
  ~Connection();
  void open(void* client_handle);
  void close();
  bool is_open() const { return open_; }

  State save();
  void restore(const State& state);
  // Leaves the heap and the journal empty, for a new client to be built in.
  void clear();
  // Its globals, to read or change until the next call on any connection.
  Globals& globals();
  // Notes the settings if they changed. The search path waits for a call that `loads` files, so
  // that a journal does not depend on whether an earlier connection had set it already.
  void record_settings(bool loads = false);

  // Puts an old state in the heap to be read. The live one comes back at `resume`, which every
  // call by the user does first.
  void view(const State& state);
  void resume();

  Heap heap;
  Journal journal;
  void* handle = nullptr;
  int id = -1;
  int calls_running = 0;
  // Itself, if it was closed during a call, until that call ends.
  std::shared_ptr<Connection> while_called;
  // The call after which the heap no longer holds all of the state, if there was one.
  const char* escaped_by = nullptr;
  bool captured = false;
  bool has_ray_threads = false;
  // Whether it was changed by a call without a `physicsClientId`.
  bool used_by_default = false;

 private:
  void put(const std::shared_ptr<const Image>& image, const Globals& globals);

  Globals globals_;
  bool open_ = false;
  std::shared_ptr<const Image> viewed_;
  std::optional<std::pair<std::shared_ptr<const Image>, Globals>> set_aside_;
};

}  // namespace simsnap::bullet

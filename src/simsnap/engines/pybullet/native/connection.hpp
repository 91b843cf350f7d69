// One DIRECT connection: its heap, its copy of the globals and its journal. Needs the GIL.
#pragma once

#include <Python.h>

#include <bitset>
#include <memory>
#include <optional>

#include "globals.hpp"
#include "heap.hpp"
#include "inherited_blocks.hpp"
#include "journal.hpp"
#include "logs.hpp"

namespace simsnap::bullet {

class Connection;

constexpr size_t most_functions = 160;

// The journal's record of them.
std::string record_of(const Settings& settings);

// A connection's memory at one moment.
struct MemoryCopy {
  std::shared_ptr<const Image> heap;
  InheritedBlocks::Copy inherited;
  Globals globals;
  void* client;
};

struct State {
  std::shared_ptr<Connection> connection;  // Keeps the heap's addresses from other connections.
  MemoryCopy memory;
  Counters counters;
  Journal journal;
  int kinds_of_calls;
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
  // Gives each DIRECT client that PyBullet has already a connection.
  static void take_over_open_clients();
  // The connections that are restored before the next call of this go on sharing their counters.
  static void begin_restore();

  // Throws std::bad_alloc or std::runtime_error.
  Connection();
  ~Connection();
  void open(void* client_handle);
  void close();
  bool is_open() const { return open_; }

  // Completes a connection that was opened early, before its first save.
  void inherit(std::vector<uintptr_t> blocks);
  bool lacks_blocks() const { return opened_early && !inherited_; }
  // Lets PyBullet's calls with its id go to this client.
  void set_client(void* address);

  State save();
  void restore(const State& state);
  // For a world that has been given the fields of another connection's state: takes its journal
  // and its settings too.
  void take_history(const State& state);
  // The process's counters follow the connections of this restore. The others keep theirs.
  void rewind_counters(const Counters& saved);
  // Leaves the heap and the journal empty, for a new client to be built in.
  void clear();
  // Its globals, to read or change until the next call on any connection.
  Globals& globals();
  Counters counters() const { return counters_.get(); }
  // For a replay. The connection shares its counters with no other until it is restored.
  void set_counters(const Counters& counters);
  // Notes the settings if they changed. The search path waits for a call that `loads` files, so
  // that a journal does not depend on whether an earlier connection had set it already.
  void record_settings(bool loads = false);

  // Puts an old state in the heap to be read. The live one comes back at `resume`, which every
  // call by the user does first.
  void view(const State& state);
  void resume();
  // Whether the live memory is that of `state`, which can then be read without a view.
  bool is_at(const State& state);

  Heap heap;
  Journal journal;
  Logs logs;
  // The client that PyBullet holds, and the one in memory now. They differ only during a view, and
  // only if the connection was opened early and has been rebuilt.
  void* handle = nullptr;
  void* client = nullptr;
  const uint64_t serial;
  int id = -1;
  int calls_running = 0;
  // Itself, if it was closed during a call, until that call ends.
  std::shared_ptr<Connection> while_called;
  // The call after which the heap no longer holds all of the state, if there was one.
  const char* escaped_by = nullptr;
  bool captured = false;
  bool has_ray_threads = false;
  bool opened_early = false;
  // The functions that have changed it, and read it, in calls without a `physicsClientId`.
  std::bitset<most_functions> called_without_id, read_without_id;
  // Grows whenever a function changes it with an argument or a control mode that it had not got yet.
  int kinds_of_calls = 0;
  std::array<uint64_t, most_functions> arguments_seen{};
  // What it had read at its first step, and so what a new build of the simulation reads too.
  std::optional<std::vector<FileRead>> first_files;
  // A dict in which the Python side keeps what it knows of it, until it disconnects. May be null.
  PyObject* notes = nullptr;

 private:
  static void install_counters();
  MemoryCopy copy_memory();
  void put(const MemoryCopy& memory);

  Globals globals_;
  SharedCounters counters_;
  uint64_t last_restore_ = 0;
  std::optional<InheritedBlocks> inherited_;
  bool open_ = false;
  std::optional<MemoryCopy> viewed_;
  std::optional<MemoryCopy> set_aside_;
};

}  // namespace simsnap::bullet

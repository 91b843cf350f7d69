// Connections that were opened before `import simsnap`, as in a notebook.
#include <fcntl.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fields/server.hpp"

namespace simsnap::bullet {
namespace {

constexpr size_t deformable_solver = 4248, reduced_solver = 4256, ray_threads = 4928;
constexpr size_t inner_solver = 1424, built_in_plugins = 4, file_cache = 24632;

// The object that a step changes, but that PyBullet never frees, if there is one.
Address leaked_object(const Server& s) {
  Address solver = s.pointer(s.data + Server::solver_pointer);
  if (s.class_of(solver) == "btMultiBodyMLCPConstraintSolver") return s.pointer(solver + inner_solver);
  bool is_reduced = !s.pointer(s.data + deformable_solver) &&
                    s.class_of(s.pointer(s.data + Server::world_pointer)) ==
                        "btDeformableMultiBodyDynamicsWorld";
  return is_reduced ? s.pointer(s.data + reduced_solver) : 0;
}

// Only the destructors know which blocks the connection owns, so a copy of this process runs them
// and reports each block in place of freeing it. That is safe beside other threads: the copy runs
// no Python, no fork handler and no malloc, so it needs no lock that one of them may have held.
[[noreturn]] void report_blocks(const Server& s, Address leaked, int pipe) noexcept {
  signal(SIGALRM, SIG_DFL);
  alarm(60);
  s.pointer(s.late_data + ray_threads) = 0;  // They do not exist here, so nothing may wait for them.
  s.connection.heap.keeps_outside_blocks = true;
  kept_blocks_pipe = pipe;
  s.call("b3DisconnectSharedMemory", {Address(s.connection.client)});
  if (leaked) call_inside(s.connection, s.pointer(s.pointer(leaked) + 8), {leaked});  // Deletes it.
  _exit(0);
}

// Empty if that fails.
Addresses list_blocks(const Server& s) {
  Address leaked = leaked_object(s), block;
  s.connection.logs.detach(s.connection.client);
  Connection::activate(&s.connection);
  int ends[2], status = -1;
  if (pipe2(ends, O_CLOEXEC) != 0) return {};
  // Without a signal at its end, the child is no concern of the program's handlers.
  long child = syscall(SYS_clone, 0, 0, 0, 0, 0);
  if (child == 0) report_blocks(s, leaked, ends[1]);
  close(ends[1]);
  std::set<Address> blocks;
  while (TEMP_FAILURE_RETRY(read(ends[0], &block, sizeof block)) > 0) blocks.insert(block);
  close(ends[0]);
  if (child > 0) TEMP_FAILURE_RETRY(waitpid(child, &status, __WALL));
  return status == 0 ? Addresses(blocks.begin(), blocks.end()) : Addresses();
}

// PyBullet does not open these again, so the journal would never see them.
void note_cached_files(const Server& s) {
  Address files = s.call("_ZN15b3PluginManager18getFileIOInterfaceEv", {s.plugins});
  if (!files || s.class_of(files) != "WrapperFileIO") return;
  Addresses paths = s.elements(files + file_cache + Memory::map_keys, 16 + string_growth());
  Addresses cached = s.pointers(files + file_cache + Memory::map_values);
  for (size_t i = 0; i < paths.size(); ++i) {
    auto contents = s.view<char>(s.pointer(cached[i]), s.integer(cached[i] + 8));
    s.connection.journal.note_file_read_earlier(
        reinterpret_cast<const char*>(s.pointer(paths[i])),
        std::make_shared<std::string>(contents.begin(), contents.end()));
  }
}

}  // namespace

void adopt_early_connection(Connection& connection) {
  Server server(connection);
  std::string client = "PyBullet's client " + std::to_string(connection.id);
  if (server.plugin_pool.ids_in_use().size() > built_in_plugins) {
    throw Unsupported("loadPlugin gave " + client +
                      " state outside the engine; use another connection for plugins");
  }
  Addresses blocks = list_blocks(server);
  if (blocks.empty()) {
    throw Unsupported(client + " connected before simsnap was imported, and its memory could not "
                               "be listed; import simsnap first");
  }
  connection.inherit(std::move(blocks));
  note_cached_files(server);
}

}  // namespace simsnap::bullet

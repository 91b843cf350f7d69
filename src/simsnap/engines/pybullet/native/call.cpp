#include "call.hpp"

#include <algorithm>
#include <stdexcept>
#include <tuple>

#include "errors.hpp"
#include "symbols.hpp"

namespace simsnap::bullet {

namespace {

constinit thread_local Call* current = nullptr;

// From Bullet's C interface, PhysicsClientC_API.h.
struct {
  void* (*connect)();
  void (*disconnect)(void* client);
  int (*can_submit)(void* client);
  void* (*submit)(void* client, void* command);
  int (*send)(void* client, void* command);
  void* (*receive)(void* client);
  void (*set_ray_threads)(void* command, int count);
  void* (*change_texture)(void* client, int texture, int width, int height, const char* pixels);
  int (*status_type)(void* status);
} api;

Routing inside(Connection& connection) {
  bool whole = !connection.escaped_by && !(current && current->starts_log);
  return {&connection.heap, whole, whole, true};
}

int parse_arguments(PyObject* args, PyObject* kwargs, const char* format, char** keywords, ...) {
  Call* call = current;
  if (call && call->probe) {
    call->probe->push_back({format, keywords});
    PyErr_SetNone(PyExc_TypeError);
    return 0;
  }
  va_list destinations;
  va_start(destinations, keywords);
  int parsed = call && call->arguments.place(args, kwargs, keywords) &&
               call->arguments.convert(format, destinations);
  va_end(destinations);
  if (parsed) return 1;
  va_start(destinations, keywords);
  parsed = PyArg_VaParseTupleAndKeywords(args, kwargs, format, keywords, destinations);
  va_end(destinations);
  if (call && !parsed) ++call->signatures_tried;
  return parsed;
}

void begin_log(Call& call, Connection& connection) {
  connection.logs.ever_started = true;
  if (!Logs::can_keep(PyLong_AsLong(call.arguments.at(0)))) {
    call.escapes = "startStateLogging for a Minitaur or a replay of commands";
  }
}

// Every function asks this before it touches its client.
int can_submit(void* client) {
  Call* call = current;
  if (call && !call->bound) {
    call->bound = true;
    Connection* connection = Connection::with_handle(client);
    if (connection) {
      connection->resume();
      connection->logs.attach(client);
      if (call->starts_log) begin_log(*call, *connection);
      call->bind(*connection);
    }
    if (call->settings_before) *call->settings_before = Connection::settings_of(connection);
  }
  return api.can_submit(client);
}

// All of the server's work happens in here, and no Python code runs.
void* submit(void* client, void* command) {
  Call* call = current;
  if (!call) return api.submit(client, command);
  call->submitted = true;
  Connection::activate(call->connection);
  Routed routed(call->connection ? inside(*call->connection) : Routing());
  if (!call->connection) return api.submit(client, command);
  // A DIRECT server has answered when `send` returns. Not timing a wait pays for the hooks.
  api.send(client, command);
  return api.receive(client);
}

void* build_client(Connection& connection) {
  Connection::activate(&connection);
  Routed routed(inside(connection));
  return api.connect();
}

void* connect() {
  Call* call = current;
  if (!call || call->bound) return api.connect();
  std::shared_ptr<Connection> connection;
  try {
    connection = std::make_shared<Connection>();
  } catch (const std::bad_alloc&) {
    why_no_heap = "no memory was left for its heap; raise the limit of `ulimit -v`";
  } catch (const std::runtime_error& error) {
    why_no_heap = error.what() + std::string("; use the libstdc++ of a usual Linux distribution");
  }
  if (!connection) return api.connect();  // It works as ever, and saving it is refused.
  call->bind(*connection);
  connection->open(build_client(*connection));
  return connection->handle;
}

// Also runs at exit, outside any call.
void disconnect(void* client) {
  bool by_user = current ? current->connection && current->connection->handle == client
                         : !Py_IsInitialized();
  Connection* found = by_user ? Connection::with_handle(client) : nullptr;
  if (!found) return api.disconnect(client);
  auto connection = found->shared_from_this();
  connection->resume();
  connection->logs.attach(client);
  Connection::activate(found);
  {
    Routed routed(inside(*connection));
    api.disconnect(client);
  }
  connection->close();
  if (current) Py_CLEAR(connection->notes);
}

// The pool of ray threads cannot be rolled back. It is therefore made outside the heap, by sending
// the batch once while it is still empty, and not used once the connection has been saved.
void set_ray_threads(void* command, int count) {
  Connection* connection = current ? current->connection : nullptr;
  if (connection && connection->captured) count = 1;
  if (connection && count != 1 && !std::exchange(connection->has_ray_threads, true)) {
    Routed to_system({&connection->heap});
    api.set_ray_threads(command, 2);
    api.submit(connection->handle, command);
  }
  api.set_ray_threads(command, count);
}

}  // namespace

Call::Call() : outer_(std::exchange(current, this)), outer_reading_(std::exchange(reading, &files)) {}

Call::~Call() {
  std::shared_ptr<Connection> closed;
  if (connection && --connection->calls_running == 0) closed = std::move(connection->while_called);
  current = outer_;
  reading = outer_reading_;
}

void Call::bind(Connection& target) {
  bound = true;
  connection = &target;
  ++target.calls_running;
  if (escapes && !target.escaped_by) {
    target.escaped_by = escapes;
    target.journal.calls.give_up(escapes);
    target.journal.building.give_up(escapes);
  }
  routing = {&target.heap, !target.escaped_by};
  if (!journaled || target.escaped_by) return;
  files.journal = &target.journal;
  files.reader = target.serial;
  Connection::activate(&target);
  counters_before = read_counters();
  files.meshes_before = cached_mesh_count();
}

void confirm_client_functions() {
  bind_symbol(*engine, "b3ConnectPhysicsDirect", api.connect);
  bind_symbol(*engine, "b3DisconnectSharedMemory", api.disconnect);
  bind_symbol(*engine, "b3CanSubmitCommand", api.can_submit);
  bind_symbol(*engine, "b3SubmitClientCommandAndWaitStatus", api.submit);
  bind_symbol(*engine, "b3RaycastBatchSetNumThreads", api.set_ray_threads);
  bind_symbol(*engine, "b3SubmitClientCommand", api.send);
  bind_symbol(*engine, "b3ProcessServerStatus", api.receive);
  bind_symbol(*engine, "b3CreateChangeTextureCommandInit", api.change_texture);
  bind_symbol(*engine, "b3GetStatusType", api.status_type);
  auto imports = engine->imports();
  for (const char* name : {"malloc", "_Znwm", "PyArg_ParseTupleAndKeywords"}) {
    if (!std::ranges::binary_search(imports, name)) {
      throw std::runtime_error(std::string("its library does not import ") + name);
    }
  }
}

void redirect_client_functions() {
  std::vector<Detour> without_slot;
  auto redirect = [&](const char* name, auto* hook) {
    if (!engine->redirect(name, hook)) without_slot.push_back({name, reinterpret_cast<void*>(hook)});
  };
  redirect("b3ConnectPhysicsDirect", connect);
  redirect("b3DisconnectSharedMemory", disconnect);
  redirect("b3CanSubmitCommand", can_submit);
  redirect("b3SubmitClientCommandAndWaitStatus", submit);
  redirect("b3RaycastBatchSetNumThreads", set_ray_threads);
  if (!without_slot.empty()) redirect_direct_calls(without_slot);
  engine->redirect("PyArg_ParseTupleAndKeywords", parse_arguments);
}

void rebuild_client(Connection& connection) {
  connection.clear();
  Call call;
  call.bind(connection);
  connection.set_client(build_client(connection));
}

uintptr_t call_inside(Connection& connection, uintptr_t function, std::array<uintptr_t, 6> arguments) {
  using Function = uintptr_t(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);
  Connection::activate(&connection);
  Routed routed(inside(connection));
  return std::apply(reinterpret_cast<Function*>(function), arguments);
}

int count_textures(Connection& connection) {
  // Without a window, changing a texture only tells whether it exists.
  auto answer = [&](int texture) {
    void* command = api.change_texture(connection.client, texture, 0, 0, "");
    return api.status_type(submit(connection.client, command));
  };
  int absent = answer(-1), low = 0, high = 1;
  while (answer(high - 1) != absent) low = high, high *= 2;
  while (low + 1 < high) {
    int middle = (low + high) / 2;
    (answer(middle - 1) != absent ? low : high) = middle;
  }
  return low;
}

}  // namespace simsnap::bullet

// The process that one scene runs in. It answers requests on a socket until that closes.
// Usage: worker SCENE_LIBRARY, with the socket as standard input.
#include <dlfcn.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <mutex>

#include "arena.hpp"
#include "images.hpp"
#include "wire.hpp"

namespace simsnap {
namespace {

constexpr int channel = STDIN_FILENO;
enum Status { done, refused, failed };

std::mutex messages_lock;
Reply messages;

// Reads all of `size` bytes, and the descriptor that was sent with them, if any.
void receive(void* buffer, size_t size, int& descriptor) {
  iovec rest{buffer, size};
  while (rest.iov_len) {
    alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    msghdr message{nullptr, 0, &rest, 1, control, sizeof control, 0};
    ssize_t count = recvmsg(channel, &message, 0);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) _exit(0);
    if (cmsghdr* sent = CMSG_FIRSTHDR(&message))
      std::memcpy(&descriptor, CMSG_DATA(sent), sizeof(int));
    rest = {static_cast<char*>(rest.iov_base) + count, rest.iov_len - count};
  }
}

void answer(Status status, std::string_view payload) {
  std::lock_guard guard(messages_lock);
  size_t head[3] = {status, sizeof head + messages.bytes().size()};
  head[2] = head[1] + payload.size();
  std::string whole(reinterpret_cast<const char*>(head), sizeof head);
  whole.append(messages.bytes()).append(payload);
  messages = {};
  for (std::string_view rest = whole; !rest.empty();) {
    ssize_t count = send(channel, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) _exit(0);
    if (count > 0) rest.remove_prefix(count);
  }
}

// A worker that is busy for long, or for ever, must notice too that Python has gone.
void watch_channel() {
  signal(SIGVTALRM, [](int) {
    pollfd state{channel, 0, 0};
    if (poll(&state, 1, 0) > 0) _exit(0);
  });
  itimerval every_second{{1, 0}, {1, 0}};
  setitimer(ITIMER_VIRTUAL, &every_second, nullptr);
}

// The child goes on as a second worker, on the socket `other`. Gives true there.
bool fork_onto(int other, Images& images) {
  pid_t child = images.complete(other) ? fork() : -1;
  if (child == 0) dup2(other, channel);
  close(other);
  if (child < 0) throw Refusal("cannot copy the process");
  if (child > 0) return false;
  images.enter_fork();
  watch_channel();
  return true;
}

Serve* open_scene_library(const char* path) {
  arena::Inside inside;  // Static constructors fill SOFA's factories.
  void* library = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
  if (!library) throw std::runtime_error(dlerror());
  return reinterpret_cast<Serve*>(dlsym(library, "simsnap_serve"));
}

[[noreturn]] void run(Serve* serve) {
  Images images;
  for (std::string bytes;;) {
    int descriptor = -1;
    uint64_t size;
    receive(&size, sizeof size, descriptor);
    bytes.resize(size);
    receive(bytes.data(), size, descriptor);
    Request request(bytes);
    Reply reply;
    try {
      for (Request unused(request.bytes()); !unused.done();) images.drop(unused.number());
      std::string_view command = request.bytes();
      if (command == "save") {
        reply.add(images.complete() ? images.save() : 0);
      } else if (command == "restore") {
        if (!images.complete()) throw Refusal("the scene has state outside its memory");
        images.restore(request.number());
      } else if (command == "fork") {
        if (fork_onto(descriptor, images)) continue;
      } else if (command == "discard output") {
        discard_output();
      } else if (command == "seed") {
        std::srand(request.number());
      } else {
        serve(command, request, reply);
        if (command == "init") images.start();
      }
      answer(done, reply.bytes());
    } catch (const Refusal& refusal) {
      answer(refused, refusal.what());
    } catch (const std::bad_alloc&) {
      answer(failed, "it ran out of memory; if `ulimit -v` is set, raise it");
    } catch (const std::exception& error) {
      answer(failed, error.what());
    }
  }
}

}  // namespace

void log(int level, std::string_view sender, std::string_view text) {
  std::lock_guard guard(messages_lock);
  arena::Outside outside;
  messages.add(level).add(sender).add(text);
}

}  // namespace simsnap

int main(int count, char** arguments) try {
  if (count != 2) throw std::runtime_error("usage: worker SCENE_LIBRARY");
  signal(SIGCHLD, SIG_IGN);
  simsnap::watch_channel();
  simsnap::arena::start();
  simsnap::run(simsnap::open_scene_library(arguments[1]));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  _exit(1);
}

#include "spark/link.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/units.h"

#define STEP_BYTES (256 * KIB)

// By way of a descriptor, since a socket's address holds only 107 bytes.
bool link_open(const char *folder, Link *out, Error *err) {
    *out = (Link){.listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), .socket = -1};
    int handle = open(folder, O_PATH | O_CLOEXEC);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    (void)snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/link", handle);
    bool ok = (out->listener >= 0 && handle >= 0 &&
               bind(out->listener, (struct sockaddr *)&address, sizeof address) == 0 &&
               listen(out->listener, 1) == 0) ||
              error_from_errno(err, errno, "cannot make a socket in %s", folder);
    if (handle >= 0) close(handle);
    return ok;
}

static void close_descriptor(int *descriptor) {
    if (*descriptor >= 0) close(*descriptor);
    *descriptor = -1;
}

// A forked process may hold the listener too, and only a shutdown ends it for all.
static void stop_listening(Link *link) {
    if (link->listener >= 0) shutdown(link->listener, SHUT_RDWR);
    close_descriptor(&link->listener);
}

void link_close(Link *link) {
    stop_listening(link);
    close_descriptor(&link->socket);
    buffer_free(&link->in);
    buffer_free(&link->out);
    *link = (Link){.listener = -1, .socket = -1, .has_ended = true};
}

void link_send(Link *link, Frame frame) {
    buffer_u8(&link->out, frame.kind);
    buffer_u64(&link->out, frame.number);
    buffer_u64(&link->out, frame.bytes.size);
    buffer_append(&link->out, frame.bytes);
}

static void send_some(Link *link) {
    for (ssize_t count = 1; count > 0 && link->sent < link->out.size; link->sent += (size_t)MAX(count, 0))
        count = send(link->socket, link->out.data + link->sent, link->out.size - link->sent, MSG_NOSIGNAL);
    if (link->sent < link->out.size) return;
    buffer_free(&link->out);
    link->sent = 0;
}

static bool receive_some(Link *link) {
    if (link->taken) memmove(link->in.data, link->in.data + link->taken, link->in.size - link->taken);
    link->in.size -= link->taken;
    link->taken = 0;
    ssize_t count = recv(link->socket, buffer_room(&link->in, STEP_BYTES), STEP_BYTES, 0);
    if (count > 0) link->in.size += (size_t)count;
    link->has_ended = count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR);
    if (link->has_ended) close_descriptor(&link->socket);
    return count > 0;
}

bool link_pump(Link *link, int wait_ms) {
    struct pollfd source = {.fd = link->socket >= 0 ? link->socket : link->listener,
                            .events = (short)(link->out.size ? POLLIN | POLLOUT : POLLIN)};
    if (poll(&source, 1, wait_ms) <= 0) return false;
    if (link->socket < 0) link->socket = accept4(link->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (link->socket < 0) return false;
    stop_listening(link);
    send_some(link);
    return receive_some(link);
}

bool link_take(Link *link, uint64_t limit_bytes, Frame *out, Error *err) {
    *out = (Frame){0};
    Cursor in = {.bytes = buffer_slice(&link->in), .offset = link->taken};
    Frame frame = {.kind = cursor_u8(&in)};
    frame.number = cursor_u64(&in);
    uint64_t size = cursor_u64(&in);
    if (size > limit_bytes) {
        error_set(err, CAUSE_LIMIT, "Spark's driver sends a message of %s", size_format(size).text);
        return error_hint(err, "raise --memory");
    }
    frame.bytes = cursor_take(&in, size);
    if (in.failed) return true;
    link->taken = in.offset;
    *out = frame;
    return true;
}

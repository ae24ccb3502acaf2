#include "base/warden.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/warden_watch.h"

static const int FORWARDED[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};
static volatile sig_atomic_t forwarding_socket = -1;

// A warden that has ended needs no orders, and one that misses an extension errs on the safe side.
static void send_order(int socket, WardenOrderKind kind, int64_t value) {
    WardenOrder order = {kind, value};
    (void)send(socket, &order, sizeof order, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void forward(int number, siginfo_t *origin, void *context) {
    (void)context;
    int saved = errno;
    bool is_typed = origin->si_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT);
    send_order(forwarding_socket, is_typed ? ORDER_KEYBOARD_SIGNAL : ORDER_SIGNAL, number);
    errno = saved;
}

static void forward_signals(int socket) {
    forwarding_socket = socket;
    struct sigaction action = {.sa_sigaction = forward, .sa_flags = SA_SIGINFO | SA_RESTART};
    for (size_t i = 0; i < COUNT_OF(FORWARDED); i++) sigaction(FORWARDED[i], &action, NULL);
}

bool warden_start(const Env *env, const Ward *ward, Warden *out, Error *err) {
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) != 0)
        return error_from_errno(err, errno, "cannot start a process");
    // Whoever started dredge may have had it ignore its children.
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    sigset_t signals;
    sigfillset(&signals);
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
    bool ok = env_check_cancelled(env, err);
    *out = (Warden){.id = ok ? fork() : -1, .socket = sockets[0]};
    if (out->id == 0) {
        close(sockets[0]);
        warden_watch(env, ward, sockets[1]);
    }
    if (ok && out->id < 0) ok = error_from_errno(err, errno, "cannot start a process");
    close(sockets[1]);
    if (!ok) close(sockets[0]);
    if (ok && !ward->helper) forward_signals(sockets[0]);
    sigemptyset(&signals);
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
    return ok;
}

void warden_extend(const Warden *warden, int64_t deadline_ms) {
    send_order(warden->socket, ORDER_EXTEND, deadline_ms);
}

void warden_stop(const Warden *warden) {
    send_order(warden->socket, ORDER_STOP, 0);
}

// ECONNRESET comes once, ahead of the message, if the warden left orders unread.
static WardEnd receive_end(int socket) {
    WardEnd end;
    ssize_t got;
    do got = recv(socket, &end, sizeof end, 0);
    while (got < 0 && (errno == EINTR || errno == ECONNRESET));
    return got == sizeof end ? end : (WardEnd){WARD_FAILED, 0};
}

bool warden_wait(Warden *warden, int64_t wait_ms, WardEnd *out) {
    if (poll(&(struct pollfd){.fd = warden->socket, .events = POLLIN}, 1, (int)wait_ms) <= 0) return false;
    *out = receive_end(warden->socket);
    while (waitpid(warden->id, NULL, 0) < 0 && errno == EINTR) continue;
    forwarding_socket = -1;
    close(warden->socket);
    return true;
}

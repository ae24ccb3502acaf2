#include "base/warden_watch.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/process.h"
#include "base/scratch_folder.h"

// The clock is read at least this often, since it may jump.
#define STEP_MS ((int64_t)100)
// What the program leaves running gets this long to finish, as the `tee` of a pipe will.
#define LINGER_MS ((int64_t)1000)

typedef struct {
    const Env *env;
    Ward ward;
    int socket, child_signals;
    pid_t program;  // 0 once it has ended.
    WardEnd end;
    int64_t terminate_ms, kill_ms;  // Sooner than the deadline demands; INT64_MAX if there is no call for it.
    bool is_terminating;
} Watch;

static _Noreturn void report_and_exit(int socket, WardEnd end) {
    (void)send(socket, &end, sizeof end, MSG_NOSIGNAL);
    _exit(0);
}

// dredge never ignores SIGHUP itself, so that is the wish of whoever ran it under nohup.
static void restore_signals(void) {
    struct sigaction hangup;
    sigaction(SIGHUP, NULL, &hangup);
    for (int number = 1; number < NSIG; number++)
        if (number != SIGHUP || hangup.sa_handler != SIG_IGN)
            sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

// It must not inherit the descriptor of a service's configuration, for one.
static bool redirect(const Helper *helper) {
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (dup2(helper->output, STDOUT_FILENO) < 0 || dup2(helper->output, STDERR_FILENO) < 0 ||
        dup2(nothing, STDIN_FILENO) < 0)
        return false;
    (void)close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
    return true;
}

static _Noreturn void become_program(const Watch *watch, pid_t warden) {
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != warden)
        report_and_exit(watch->socket, (WardEnd){WARD_FAILED, 0});
    restore_signals();
    const Helper *helper = watch->ward.helper;
    if (!helper || redirect(helper))
        execvpe(watch->ward.words[0], (char *const *)watch->ward.words,
                helper ? (char *const *)helper->environment : environ);
    report_and_exit(watch->socket, (WardEnd){WARD_NOT_STARTED, errno});
}

// As a subreaper the warden inherits the program's orphans, so none can slip away, not even a daemon.
static bool start_program(Watch *watch) {
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    watch->child_signals = signalfd(-1, &child, SFD_CLOEXEC | SFD_NONBLOCK);
    if (watch->child_signals < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) return false;
    pid_t warden = getpid();
    watch->program = fork();
    if (watch->program == 0) become_program(watch, warden);
    return watch->program > 0;
}

// Returns whether any process is left.
static bool reap(Watch *watch) {
    struct signalfd_siginfo ignored;
    while (read(watch->child_signals, &ignored, sizeof ignored) > 0) continue;
    int status;
    pid_t ended;
    while ((ended = waitpid(-1, &status, WNOHANG)) > 0) {
        if (ended != watch->program) continue;
        watch->program = 0;
        watch->end.number = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
        int64_t linger_until_ms = env_now_ms(watch->env) + LINGER_MS;
        watch->terminate_ms = MIN(watch->terminate_ms, linger_until_ms);
    }
    return ended == 0;
}

static void obey(Watch *watch, WardenOrder order) {
    if (order.kind == ORDER_EXTEND) {
        watch->ward.deadline_ms = order.value;
    } else if (order.kind == ORDER_STOP) {
        watch->terminate_ms = 0;
    } else if (watch->program) {
        bool has_it_already = order.kind == ORDER_KEYBOARD_SIGNAL && getpgid(watch->program) == getpgrp();
        if (!has_it_already) kill(watch->program, (int)order.value);
    }
}

static void take_orders(Watch *watch) {
    WardenOrder order;
    ssize_t got;
    while ((got = recv(watch->socket, &order, sizeof order, MSG_DONTWAIT)) > 0)
        if (got == sizeof order) obey(watch, order);
    if (got < 0 && errno == EAGAIN) return;
    // dredge is gone.
    close(watch->socket);
    watch->socket = -1;
    watch->terminate_ms = watch->kill_ms = 0;
}

// The program is signalled by its id too, in case /proc does not show it.
static void terminate_all(Watch *watch, int64_t now_ms) {
    watch->is_terminating = true;
    watch->kill_ms = MIN(watch->kill_ms, now_ms + watch->ward.grace_ms);
    if (watch->program) watch->end.fate = WARD_STOPPED;
    if (!process_signal_descendants(SIGTERM) && watch->program) kill(watch->program, SIGTERM);
    process_signal_descendants(SIGCONT);
}

// Returns false if what is left cannot be signalled, as when it has become another user's.
static bool kill_all(const Watch *watch) {
    bool reached = watch->program && kill(watch->program, SIGKILL) == 0;
    return process_signal_descendants(SIGKILL) || reached || watch->program;
}

static bool enforce(Watch *watch) {
    int64_t now_ms = env_now_ms(watch->env), grace_ms = watch->ward.grace_ms;
    int64_t last_moment_ms = watch->ward.deadline_ms - grace_ms / 2;
    if (!watch->is_terminating && now_ms >= MIN(watch->terminate_ms, last_moment_ms - grace_ms))
        terminate_all(watch, now_ms);
    return now_ms < MIN(watch->kill_ms, last_moment_ms) || kill_all(watch);
}

static _Noreturn void retire(const Watch *watch, WardEnd end) {
    if (watch->ward.helper) scratch_folder_remove(watch->ward.helper->scratch_folder);
    report_and_exit(watch->socket, end);
}

_Noreturn void warden_watch(const Env *env, const Ward *ward, int socket) {
    Watch watch = {
        .env = env, .ward = *ward, .socket = socket, .terminate_ms = INT64_MAX, .kill_ms = INT64_MAX};
    if (!start_program(&watch)) retire(&watch, (WardEnd){WARD_FAILED, errno});
    do {
        struct pollfd sources[] = {{.fd = watch.socket, .events = POLLIN},
                                   {.fd = watch.child_signals, .events = POLLIN}};
        (void)poll(sources, COUNT_OF(sources), (int)MIN(STEP_MS, ward->grace_ms / 8));
        if (sources[0].revents) take_orders(&watch);
    } while (reap(&watch) && enforce(&watch));
    retire(&watch, watch.end);
}

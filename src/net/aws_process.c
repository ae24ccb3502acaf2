// Keys from the program that a profile's credential_process names.
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/json.h"
#include "net/aws_chain.h"

#define PATIENCE_US (60 * 1000 * 1000)
#define PATIENCE_AFTER_STOP_US (2 * 1000 * 1000)
#define OUTPUT_BYTES_MAX MIB

// What it says on stderr is dropped: it may hold secrets that dredge does not know yet.
static int start(const char *command, int output, pid_t *child) {
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    char *arguments[] = {"sh", "-c", (char *)command, NULL};
    int failure = posix_spawn(child, "/bin/sh", &files, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return failure;
}

// Returns whether there may be more at once.
static bool read_some(struct pollfd *input, int wait_ms, Buffer *output) {
    if (poll(input, 1, wait_ms) <= 0) return false;
    ssize_t got = read(input->fd, buffer_room(output, 4 * KIB), 4 * KIB);
    if (got == 0) input->fd = -1;
    if (got > 0) output->size += (size_t)got;
    return got > 0 && output->size <= OUTPUT_BYTES_MAX;
}

static bool refuse_output(Error *err) {
    return error_set(err, CAUSE_PERMISSION, "it printed more than 1 MiB");
}

// Waits for the child's end rather than the pipe's, which an agent that it started may hold open.
static bool collect(const Env *env, pid_t child, int descriptor, Buffer *output, Error *err) {
    struct pollfd input = {.fd = descriptor, .events = POLLIN};
    int status = 0;
    pid_t ended;
    for (int64_t started_us = monotonic_us(); (ended = waitpid(child, &status, WNOHANG)) == 0;) {
        read_some(&input, 10, output);
        int64_t waited_us = monotonic_us() - started_us;
        if (output->size > OUTPUT_BYTES_MAX)
            refuse_output(err);
        else if (waited_us > PATIENCE_US)
            error_set(err, CAUSE_PERMISSION, "it did not end within a minute");
        else if (waited_us < PATIENCE_AFTER_STOP_US || env_check_cancelled(env, err))
            continue;
        kill(-child, SIGKILL);
        while (waitpid(child, NULL, 0) < 0 && errno == EINTR) continue;
        return false;
    }
    while (read_some(&input, 0, output)) continue;
    if (output->size > OUTPUT_BYTES_MAX) return refuse_output(err);
    if (ended < 0 || status == 0) return true;  // With SIGCHLD ignored there is no status; the output tells.
    return error_set(err, CAUSE_PERMISSION, "it ended with status %d",
                     WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

static bool run(const Env *env, const char *command, Buffer *output, Error *err) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) return error_from_errno(err, errno, "making a pipe");
    pid_t child;
    int failure = start(command, ends[1], &child);
    close(ends[1]);
    bool ok = failure ? error_set(err, CAUSE_PERMISSION, "/bin/sh did not start (error %d)", failure)
                      : collect(env, child, ends[0], output, err);
    close(ends[0]);
    return ok;
}

static bool decode(Slice output, Arena *arena, AwsKeys *out, Error *err) {
    json_object *keys = NULL;
    int64_t version = 0;
    if (!json_parse(output, &keys, err)) return error_set(err, CAUSE_PERMISSION, "it did not print JSON");
    AwsKeys fields = {.id = json_text(keys, "AccessKeyId"),
                      .secret = json_text(keys, "SecretAccessKey"),
                      .session_token = json_text(keys, "SessionToken")};
    bool ok = json_integer(keys, "Version", &version) && version == 1
                  ? aws_keys_from_fields(&fields, json_text(keys, "Expiration"), arena, out, err)
                  : error_set(err, CAUSE_PERMISSION, "the Version that it printed is not 1");
    json_object_put(keys);
    return ok;
}

bool aws_process_keys(const Env *env, const char *command, Arena *arena, AwsKeys *out, Error *err) {
    Buffer output = {0};
    bool ok = run(env, command, &output, err) && decode(buffer_slice(&output), arena, out, err);
    buffer_free(&output);
    if (ok) return true;
    error_hint(err, "run the profile's credential_process by hand to see what it says");
    return error_wrap(err, "credential_process");
}

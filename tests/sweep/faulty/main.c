// dredge_faulty FOLDER STATE_FOLDER: the real program, run once for each line of standard input.
//
// A line holds, between tabs: the time in ms, a seed, the layer, kind and number of the call to disturb, a
// defect, and dredge's arguments. Each run is a fork, which costs far less than a start. Its clock moves only
// when it sleeps and its randomness is seeded, so equal runs write equal files.
//
// A run leaves `stdout`, `stderr` and `calls` in FOLDER. This program answers "started PID", then "rival" if
// it waits for an empty line, and then "ended STATUS", with -N for signal N.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/hash.h"
#include "cli/cli.h"
#include "faults.h"

enum { WORD_NOW, WORD_SEED, WORD_LAYER, WORD_KIND, WORD_CALL, WORD_DEFECT, WORDS_MAX = 64 };
enum { HANG_SECONDS = 300 };

static atomic_int_fast64_t clock_ms;
static atomic_uint_fast64_t draws;
static int answers;

static int64_t now_ms(Clock *clock) {
    (void)clock;
    return clock_ms;
}

static void sleep_ms(Clock *clock, int64_t duration_ms) {
    (void)clock;
    clock_ms += MAX(duration_ms, 0);
}

static void fill(Random *random, void *bytes, size_t size) {
    (void)random;
    for (size_t i = 0; i < size; i++) {
        uint64_t draw = draws++;
        ((uint8_t *)bytes)[i] = (uint8_t)hash_bytes(slice_of(&draw, sizeof draw));
    }
}

static void await_rival(void) {
    char newline;
    if (dprintf(answers, "rival\n") < 0 || read(STDIN_FILENO, &newline, 1) != 1) abort();
}

static int open_in(int folder, const char *name) {
    int descriptor = openat(folder, name, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0600);
    if (descriptor < 0) abort();
    return descriptor;
}

static int run(int folder, char *line) {
    char *words[WORDS_MAX + 1] = {0};
    int count = 0;
    while (count < WORDS_MAX && line) words[count++] = strsep(&line, "\t\n");
    if (count <= WORD_DEFECT + 1) abort();
    words[--count] = NULL;  // What follows the newline.
    if (dprintf(answers, "started %d\n", getpid()) < 0 ||
        dup2(open_in(folder, "stdout"), STDOUT_FILENO) < 0 ||
        dup2(open_in(folder, "stderr"), STDERR_FILENO) < 0)
        abort();
    alarm(HANG_SECONDS);
    clock_ms = strtoll(words[WORD_NOW], NULL, 10);
    draws = strtoull(words[WORD_SEED], NULL, 10) << 32;
    faults_arm(words[WORD_LAYER], words[WORD_KIND], strtol(words[WORD_CALL], NULL, 10),
               open_in(folder, "calls"), await_rival);
    defect_choose(words[WORD_DEFECT]);
    Wiring wiring = {faulty_store_new, &(Clock){now_ms, sleep_ms}, &(Random){fill}};
    return defect_status(cli_main(count - WORD_DEFECT, words + WORD_DEFECT, wiring));
}

// The libraries' destructors would take a good part of a run, but the search for leaks is among them.
static _Noreturn void end_run(int status) {
#ifdef __SANITIZE_ADDRESS__
    exit(status);
#else
    (void)fflush(NULL);
    _exit(status);
#endif
}

int main(int argc, char **argv) {
    int folder = argc == 3 ? open(argv[1], O_RDONLY | O_DIRECTORY) : -1;
    if (folder < 0) {
        fputs("usage: dredge_faulty FOLDER STATE_FOLDER\n", stderr);
        return 2;
    }
    answers = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    faulty_state_install(argv[2]);
    static char line[16 * KIB];
    while (fgets(line, sizeof line, stdin)) {
        pid_t child = fork();
        if (child == 0) end_run(run(folder, line));
        int status;
        if (child < 0 || waitpid(child, &status, 0) < 0 ||
            dprintf(answers, "ended %d\n", WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status)) < 0)
            return 1;
    }
    return 0;
}

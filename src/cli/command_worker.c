// dredge worker: one task of a compaction, on a machine of a cluster.
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "action/compact_worker.h"
#include "cli/command.h"

static bool run(Session *session, Error *err) {
    if (session->json || session->arguments.dry_run)
        return error_set(err, CAUSE_INVALID, "worker does not take --%s", session->json ? "json" : "dry-run");
    if (isatty(STDIN_FILENO) || isatty(STDOUT_FILENO)) {
        error_set(err, CAUSE_INVALID, "worker talks to Spark, not to a terminal");
        return error_hint(err, "dredge compact --executor spark starts it");
    }
    // Spark ends a task by killing the Python that started this. And ps would call it by its loader's name.
    (void)prctl(PR_SET_PDEATHSIG, SIGTERM);
    (void)prctl(PR_SET_NAME, "dredge");
    return compact_work(&session->env, STDIN_FILENO, STDOUT_FILENO, err);
}

const Command COMMAND_WORKER = {
    .name = "worker",
    .summary = "rewrite one group of files for compact --executor spark",
    .description =
        (const char *const[]){
            "Spark starts this on its executors; there is no need to run it by hand. It takes one",
            "task from standard input, writes and proves the new files, and answers on standard",
            "output. It commits nothing.",
            NULL,
        },
    .examples = (const char *const[]){"dredge worker --threads 2 --memory 1GiB", NULL},
    .option_sets = OPTIONS_GENERAL,
    .loads_own_config = true,
    .run = run,
};

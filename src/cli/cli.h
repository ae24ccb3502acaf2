// cli.h: the command line, from its arguments to its exit status. docs/commands.md is its reference.
#pragma once

#include "base/env.h"
#include "store/store.h"

// The outside world.
typedef struct {
    // NULL, or puts a store of its own in front of the real one. The run closes both.
    Store *(*wrap_store)(Store *inner);
    Clock *clock;
    Random *random;
} Wiring;

// Takes over the process's signals and standard streams.
int cli_main(int argc, char **argv, Wiring wiring);

#include "state/presence.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/hash.h"
#include "state/beside.h"
#include "state/sql.h"

static int open_beside(const State *state, int flags) {
    return beside_open(sqlite3_db_filename(state->database, "main"), "-runs", flags);
}

static struct flock byte_of(const char *run_id, short type) {
    return (struct flock){
        .l_type = type, .l_start = (off_t)(hash_bytes(slice_of_text(run_id)) >> 2), .l_len = 1};
}

bool presence_enter(State *state, const char *run_id, Error *err) {
    if (state->presence < 0) state->presence = open_beside(state, O_RDONLY | O_CREAT);
    struct flock byte = byte_of(run_id, F_RDLCK);
    if (state->presence >= 0 && fcntl(state->presence, F_OFD_SETLK, &byte) == 0) return true;
    error_from_errno(err, errno, "cannot lock %s-runs, beside the state file", state->path);
    return sql_blame_state(err);
}

void presence_leave(State *state, const char *run_id) {
    struct flock byte = byte_of(run_id, F_UNLCK);
    if (state->presence >= 0) (void)fcntl(state->presence, F_OFD_SETLK, &byte);
}

// A descriptor of its own sees this process's runs too.
bool presence_is_alive(State *state, const char *run_id) {
    int descriptor = open_beside(state, O_RDONLY);
    if (descriptor < 0) return errno != ENOENT;
    struct flock byte = byte_of(run_id, F_WRLCK);
    bool is_alive = fcntl(descriptor, F_OFD_GETLK, &byte) != 0 || byte.l_type != F_UNLCK;
    close(descriptor);
    return is_alive;
}

// store.h: files by location, on a disk or an object store.
//
// Locations are taken as tables spell them and are never percent-decoded. Every error names the location.
// All calls may run in parallel; one thread at a time uses a StoreWriter or a ReadBatch.
#pragma once

#include "base/env.h"
#include "base/properties.h"

typedef struct Store Store;

// After a timeout a commit may have landed, so there are three outcomes. The error says why for the last two.
typedef enum { COMMIT_LANDED, COMMIT_REJECTED, COMMIT_UNKNOWN } CommitOutcome;

typedef struct {
    const char *path;
    uint64_t offset;
    size_t size;
    uint8_t *into;
    size_t got;          // Result: less than `size` only if the file ends first.
    uint64_t file_size;  // Result: the size of the whole file.
} StoreRead;

typedef struct {
    StoreRead *reads;
    size_t count;
    bool is_unwanted;  // Set before the wait: the results no longer matter, so nothing is tried again.
    void *pending;     // The store's own.
} ReadBatch;

typedef struct {
    const char *name;  // In a listing: relative to the listed folder, valid during the call.
    uint64_t size_bytes;
    int64_t modified_ms;
    uint64_t identity;  // Changes when the file is replaced: from the inode, or the ETag.
    bool is_folder;
    bool is_special;  // A pipe, a socket or a device.
    // A symbolic link, with the rest describing its target. What it leads to may be in use under another
    // name, so a walk that looks for files to delete must neither enter nor delete it.
    bool is_link;
} FileInfo;

typedef bool FileVisitor(void *context, const FileInfo *file, Error *err);

typedef struct StoreWriter StoreWriter;
struct StoreWriter {
    bool (*append)(StoreWriter *writer, Slice bytes, Error *err);
    // Makes the file and its name durable. Frees the writer, also on failure.
    bool (*finish)(StoreWriter *writer, Error *err);
    // Frees the writer. A partial file may stay, for its creator to delete.
    void (*abort)(StoreWriter *writer);
};

typedef enum { PUT_IF_ABSENT, PUT_REPLACE } PutMode;

// One file of a batch that is looked at or deleted.
typedef struct {
    const char *path;
    FileInfo info;         // Result of a look that succeeded.
    const Error *failure;  // Result: NULL, or why not. It lives in the call's arena.
    bool must_be_file;     // A look need not find a folder, which costs an object store a listing.
} StoreItem;

// For a store's own use. Copies the error.
void store_item_fail(StoreItem *item, const Error *err, Arena *arena);

// What a catalog hands out for one table's files.
typedef struct {
    const char *prefix;            // The locations that it is for. The longest that matches counts.
    const Properties *properties;  // On top of the store's own.
    // Gives the same with fresh keys, from any thread, until the grant is replaced or withdrawn. May be NULL.
    bool (*refresh)(void *context, const char *prefix, Arena *arena, Properties *out, Error *err);
    void *context;
} StoreGrant;

typedef struct {
    // Starts the reads. Every submitted batch must be waited for; its buffers are the store's until then.
    void (*read_submit)(Store *store, ReadBatch *batch);
    // Returns when no read is in flight. Fails if any read did.
    bool (*read_wait)(Store *store, ReadBatch *batch, Error *err);
    bool (*stat)(Store *store, const char *path, FileInfo *out, Error *err);
    // The folder's direct children, in no order. A missing folder fails with CAUSE_NOT_FOUND.
    bool (*list)(Store *store, const char *folder, FileVisitor *visit, void *context, Error *err);
    // Starts a file under a name that nothing refers to yet, making its folders. It never overwrites.
    bool (*create)(Store *store, const char *path, StoreWriter **out, Error *err);
    // Publishes a whole file atomically and durably. A taken name is COMMIT_REJECTED with CAUSE_CONFLICT.
    CommitOutcome (*put)(Store *store, const char *path, Slice bytes, PutMode mode, Error *err);
    // As `put` with PUT_IF_ABSENT, for contents too large to hold: those of `draft`, a finished file in the
    // same folder. It is a link or a conditional copy, so the draft may stay, for its creator to delete.
    CommitOutcome (*publish)(Store *store, const char *draft, const char *path, Error *err);
    // A file that is already gone is success. scripts/check_layers.py lists who may call this.
    bool (*remove)(Store *store, const char *path, Error *err);
    // See store_resolve. NULL in a store that has no links.
    const char *(*resolve)(Store *store, const char *path, Arena *arena);
    void (*close)(Store *store);

    // Each of these may be NULL. The store_ function of the same name says what it does, with or without.
    void (*stat_many)(Store *store, StoreItem *items, size_t count, Arena *arena);
    void (*remove_many)(Store *store, StoreItem *items, size_t count, Arena *arena);
    bool (*list_tree)(Store *store, const char *folder, FileVisitor *visit, void *context, Error *err);
    bool (*check_exclusive)(Store *store, const char *folder, Error *err);
    bool (*now_ms)(Store *store, const char *location, int64_t *now_ms, Error *err);
    bool (*grant)(Store *store, const StoreGrant *grant, Error *err);
} StoreOps;

// The first member of each implementation.
struct Store {
    const StoreOps *ops;
};

// Takes "/x", "file:/x", "file:///x" and relative paths; other schemes fail with CAUSE_UNSUPPORTED.
Store *store_local_new(void);
// The same, but the threads of the pool, if it is not NULL, share the looks of a listing or a batch.
Store *store_local_new_parallel(Pool *pool);
// Sends each location to the local disk or to S3, by its scheme, and keeps to the environment's pace. Copies
// the properties.
Store *store_router_new(Env *env, const Properties *properties);
// Wrappers borrow `inner`: closing one leaves it open. Their writes fail with CAUSE_REFUSED.
Store *store_read_only_new(Store *inner);
// Lets such a store write from now on, so that a table is planned read-only and need not be loaded again to
// apply the plan. No call may be in flight.
void store_read_only_lift(Store *store);
// Reads `from`/x as `to`/x, on whole path segments, however a local path is spelled. If `to` lies inside
// `from`, paths that are already under `to` stay as they are. Read-only.
Store *store_prefix_map_new(Store *inner, const char *from, const char *to);
void store_close(Store *store);  // Accepts NULL.

// Submits and waits.
MUST_USE bool store_read(Store *store, StoreRead *reads, size_t count, Error *err);
// A file larger than `limit_bytes` fails with CAUSE_LIMIT.
MUST_USE bool store_read_all(Store *store, const char *path, uint64_t limit_bytes, Arena *arena, Slice *out,
                             Error *err);
MUST_USE bool store_stat(Store *store, const char *path, FileInfo *out, Error *err);
// Only CAUSE_NOT_FOUND means "no"; any other failure is an error.
MUST_USE bool store_exists(Store *store, const char *path, bool *exists, Error *err);
MUST_USE bool store_list(Store *store, const char *folder, FileVisitor *visit, void *context, Error *err);
// Where a location really is: a local one becomes an absolute path, with its links resolved as far as they
// can be followed. It need not exist. The result may be `path` itself.
const char *store_resolve(Store *store, const char *path, Arena *arena);

// Many at once where the store can, and otherwise in turn; in no promised order. Each item gets its own
// result.
void store_stat_many(Store *store, StoreItem *items, size_t count, Arena *arena);
void store_remove_many(Store *store, StoreItem *items, size_t count, Arena *arena);  // As `remove`.
// Every file at any depth, named by its path below the folder, and no folders. Only for object stores.
MUST_USE bool store_list_tree(Store *store, const char *folder, FileVisitor *visit, void *context,
                              Error *err);
// Proves, once for each bucket and on a scratch name in `folder`, that PUT_IF_ABSENT refuses a taken name. A
// store that does not fails with CAUSE_REFUSED. `put` and `publish` see to it themselves; call it to fail
// sooner.
MUST_USE bool store_check_exclusive(Store *store, const char *folder, Error *err);
// The clock that dates the files at this location.
MUST_USE bool store_now_ms(Store *store, const char *location, int64_t *now_ms, Error *err);
// Copies the grant, in place of any with its prefix. One with NULL properties withdraws all that have its
// context.
MUST_USE bool store_grant(Store *store, const StoreGrant *grant, Error *err);

// The files that a run has created, whole or partial, for it to delete if they are never committed.
typedef struct {
    Arena *arena;
    TextList paths;
} CreatedFiles;

// Both record the path in `created` as soon as the file exists.
MUST_USE bool store_create(Store *store, const char *path, CreatedFiles *created, StoreWriter **out,
                           Error *err);
MUST_USE bool store_write_new(Store *store, const char *path, Slice bytes, CreatedFiles *created, Error *err);
MUST_USE CommitOutcome store_put(Store *store, const char *path, Slice bytes, PutMode mode, Error *err);
MUST_USE CommitOutcome store_publish(Store *store, const char *draft, const char *path, Error *err);

// `folder`/`name` with one slash between.
char *path_join(Arena *arena, const char *folder, const char *name);
// The part after the last slash.
const char *path_name(const char *path);
// Whether it is on an object store, where each call costs a round trip and there are no links or empty
// folders.
bool path_is_remote(const char *location);
// The path of a local location ("file:///x" gives "/x"), or NULL for another scheme.
const char *path_local(const char *location);

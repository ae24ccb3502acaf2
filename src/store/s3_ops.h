// s3_ops.h: the S3 store's calls, as StoreOps describes them, and what their files share.
#pragma once

#include "store/s3_request.h"

// s3_read.c
void s3_read_submit(Store *base, ReadBatch *batch);
bool s3_read_wait(Store *base, ReadBatch *batch, Error *err);

// s3_list.c
bool s3_list(Store *base, const char *folder, FileVisitor *visit, void *context, Error *err);
bool s3_list_tree(Store *base, const char *folder, FileVisitor *visit, void *context, Error *err);
bool s3_now_ms(Store *base, const char *location, int64_t *now_ms, Error *err);
// Submits a request for the first keys below the target, taken as a folder.
void s3_peek_submit(S3Request *request, const S3Target *folder);
bool s3_peek_found(const S3Request *request);

// s3_stat.c
bool s3_stat(Store *base, const char *path, FileInfo *out, Error *err);
void s3_stat_many(Store *base, StoreItem *items, size_t count, Arena *arena);
// Without a name. A listing and a HEAD give the same, though they differ in precision and in quoting.
FileInfo s3_describe(const S3Bucket *bucket, const char *key, const char *etag, uint64_t size_bytes,
                     int64_t modified_ms);
MUST_USE bool s3_size_of_head(const S3Request *head, uint64_t *size_bytes, Error *err);

// s3_upload.c
bool s3_create(Store *base, const char *path, StoreWriter **out, Error *err);
// Parts grow, so that as many as S3 takes hold terabytes.
enum { S3_PARTS_MAX = 10000 };
size_t s3_part_bytes(size_t first_bytes, size_t index);
// Begins an upload, sends a part, and aborts it.
bool s3_try_upload(Store *base, const char *path, Error *err);

// s3_commit.c
CommitOutcome s3_put(Store *base, const char *path, Slice bytes, PutMode mode, Error *err);
CommitOutcome s3_publish(Store *base, const char *draft, const char *path, Error *err);
bool s3_check_exclusive(Store *base, const char *folder, Error *err);

// s3_remove.c
bool s3_remove(Store *base, const char *path, Error *err);
void s3_remove_many(Store *base, StoreItem *items, size_t count, Arena *arena);

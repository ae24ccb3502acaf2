// Holds the current keys, and has one thread fetch the next while the others go on with these.
#include <pthread.h>
#include <stdlib.h>

#include "base/secrets.h"
#include "net/aws_chain.h"

#define REFRESH_LEAD_MS (5 * 60 * 1000)
#define PAUSE_AFTER_FAILURE_MS 5000
#define PAUSE_AFTER_NO_NEWS_MS 1000

struct AwsCredentials {
    AwsChain *chain;  // Or else the source, if there is one.
    AwsKeySource *source;
    void *context;

    pthread_mutex_t lock;
    pthread_cond_t fetched;
    bool is_fetching;
    Arena arena;   // Of the keys and their origin.
    AwsKeys keys;  // Without an id until the first have come.
    const char *origin;
    int64_t fetch_at_ms;  // Until then, the last fetch's result stands.
    int64_t renew_at_ms;  // Until then, a refusal does not make it ask again.
    bool has_failed;
    Error failure;
};

static AwsKeys copy_of(const AwsKeys *keys, Arena *arena) {
    const char *token = keys->session_token;
    return (AwsKeys){arena_strdup(arena, keys->id), arena_strdup(arena, keys->secret),
                     token && *token ? arena_strdup(arena, token) : NULL, keys->expires_ms};
}

static bool are_same(const AwsKeys *a, const AwsKeys *b) {
    return a->id && b->id && strcmp(a->id, b->id) == 0 && strcmp(a->secret, b->secret) == 0 &&
           strcmp(a->session_token ? a->session_token : "", b->session_token ? b->session_token : "") == 0;
}

static bool still_hold(const AwsKeys *keys) {
    return keys->id && (keys->expires_ms == 0 || aws_now_ms() < keys->expires_ms);
}

// Keys that live for minutes only are used for half of their time. Those that arrive expired are tried all
// the same, since this host's clock may be ahead.
static int64_t refresh_time_ms(const AwsKeys *keys) {
    if (keys->expires_ms == 0) return INT64_MAX;
    int64_t now_ms = aws_now_ms();
    if (keys->expires_ms <= now_ms) return now_ms + PAUSE_AFTER_NO_NEWS_MS;
    return keys->expires_ms - MIN(REFRESH_LEAD_MS, (keys->expires_ms - now_ms) / 2);
}

// Neither argument may point into the credentials' own arena.
static void keep(AwsCredentials *self, const AwsKeys *keys, const char *origin) {
    secret_note(keys->secret);
    secret_note(keys->session_token);
    arena_reset(&self->arena);
    self->keys = copy_of(keys, &self->arena);
    self->origin = arena_strdup(&self->arena, origin);
    self->fetch_at_ms = self->chain || self->source ? refresh_time_ms(keys) : INT64_MAX;
}

// Called with the lock, which it gives up while it waits.
static void fetch(AwsCredentials *self) {
    Arena scratch = {0};
    AwsKeys keys = {0};
    Error err = {0};
    const char *origin = arena_strdup(&scratch, self->origin);
    self->is_fetching = true;
    pthread_mutex_unlock(&self->lock);
    bool ok = self->chain ? aws_chain_fetch(self->chain, &scratch, &keys, &origin, &err)
                          : self->source(self->context, &scratch, &keys, &err);
    pthread_mutex_lock(&self->lock);
    if (!ok || are_same(&keys, &self->keys)) self->renew_at_ms = aws_now_ms() + PAUSE_AFTER_NO_NEWS_MS;
    self->has_failed = !ok;
    if (ok) {
        keep(self, &keys, origin);
    } else {
        self->failure = err;
        self->fetch_at_ms = aws_now_ms() + PAUSE_AFTER_FAILURE_MS;
        if (still_hold(&self->keys) && self->keys.expires_ms)
            self->fetch_at_ms = MIN(self->fetch_at_ms, self->keys.expires_ms);
    }
    self->is_fetching = false;
    pthread_cond_broadcast(&self->fetched);
    arena_free(&scratch);
}

static AwsCredentials *new_credentials(void) {
    AwsCredentials *self = heap_alloc(sizeof *self);
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->fetched, NULL);
    self->origin = "nowhere yet";
    return self;
}

AwsCredentials *aws_credentials_new(Env *env, const Properties *properties, const char *service) {
    AwsCredentials *self = new_credentials();
    self->chain = aws_chain_new(env, properties, service);
    return self;
}

AwsCredentials *aws_credentials_of(const AwsKeys *first, AwsKeySource *source, void *context,
                                   const char *origin) {
    AwsCredentials *self = new_credentials();
    self->source = source;
    self->context = context;
    keep(self, first, origin);
    return self;
}

void aws_credentials_free(AwsCredentials *credentials) {
    if (!credentials) return;
    aws_chain_free(credentials->chain);
    pthread_cond_destroy(&credentials->fetched);
    pthread_mutex_destroy(&credentials->lock);
    arena_free(&credentials->arena);
    free(credentials);
}

bool aws_keys_get(AwsCredentials *credentials, Arena *arena, AwsKeys *out, Error *err) {
    AwsCredentials *self = credentials;
    pthread_mutex_lock(&self->lock);
    while (self->is_fetching && !still_hold(&self->keys)) pthread_cond_wait(&self->fetched, &self->lock);
    if (!self->is_fetching && aws_now_ms() >= self->fetch_at_ms) fetch(self);
    bool ok = !self->has_failed || still_hold(&self->keys);
    if (ok)
        *out = copy_of(&self->keys, arena);
    else
        *err = self->failure;
    pthread_mutex_unlock(&self->lock);
    return ok;
}

bool aws_keys_renew(AwsCredentials *credentials, const AwsKeys *used) {
    AwsCredentials *self = credentials;
    pthread_mutex_lock(&self->lock);
    while (self->is_fetching) pthread_cond_wait(&self->fetched, &self->lock);
    if ((self->chain || self->source) && are_same(used, &self->keys) && aws_now_ms() >= self->renew_at_ms)
        fetch(self);
    bool has_others = self->keys.id && !are_same(used, &self->keys);
    pthread_mutex_unlock(&self->lock);
    return has_others;
}

const char *aws_credentials_origin(AwsCredentials *credentials, Arena *arena) {
    pthread_mutex_lock(&credentials->lock);
    const char *origin = arena_strdup(arena, credentials->origin);
    pthread_mutex_unlock(&credentials->lock);
    return origin;
}

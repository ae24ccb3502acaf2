#include "policy/config.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/descriptor.h"
#include "base/quiet_file.h"
#include "policy/config_form.h"
#include "policy/config_reader.h"
#include "store/place.h"

#define TEXT_BYTES_MAX (16 * MIB)

static bool parse_tree(Reader *reader, const YamlNode **out) {
    Slice text = reader->config->text;
    if (yaml_tree_parse(text, reader->name, reader->arena, out, reader->err)) return true;
    const char *whole = arena_text(reader->arena, text);
    if (strstr(whole, "```")) return error_hint(reader->err, "remove the lines of ``` around it");
    if (strstr(reader->err->message, "flow") && strstr(whole, "${"))
        return error_hint(reader->err, "between braces or brackets, quote a text that holds ${NAME}");
    return false;
}

// An empty file is more likely one that is being written than a wish to drop every tier.
static bool read_root(Reader *reader, const YamlNode *root) {
    if (root->kind == NODE_NULL)
        return reader_fail(reader, root, "the file is empty; {} asks for only the defaults");
    return reader_check_typing(reader, root) &&
           reader_map(reader, root, "the file",
                      WORDS("catalogs", "tables", "tiers", "max-overrides", "budgets", "poll-interval",
                            "discovery-interval", "state", "listen", "tokens", "allowed-hosts",
                            "allowed-origins", "log-format", "alert-webhook")) &&
           read_settings(reader, root) && read_catalogs(reader, yaml_member(root, "catalogs")) &&
           read_tiers(reader, yaml_member(root, "tiers")) &&
           read_entries(reader, yaml_member(root, "tables"));
}

// A link to the file is not followed: relative paths start where its reader sees it.
static Reader reader_for(Config *config, const char *path, Error *err) {
    Arena *arena = &config->arena;
    const char *absolute = place_absolute(path, place_working_folder(arena), arena),
               *name = path_name(absolute);
    const char *folder =
        place_resolved(arena_text(arena, slice_of(absolute, (size_t)(name - absolute))), arena);
    config->path = path_join(arena, folder, name);
    config->links.arena = arena;
    return (Reader){config, arena, path, folder, .err = err};
}

bool config_parse(Slice text, const char *path, Config **out, Error *err) {
    Config *config = heap_alloc(sizeof *config);
    *config = (Config){0};
    config->text = arena_copy(&config->arena, text);
    Reader reader = reader_for(config, path, err);
    const YamlNode *root;
    *out = NULL;
    if (!parse_tree(&reader, &root) || !read_root(&reader, root)) {
        config_free(config);
        err->cause = CAUSE_INVALID;
        return false;
    }
    config->form = config_form(config, reader.settings, reader.arena);
    config->fingerprint = stamp_of_text(config->form);
    *out = config;
    return true;
}

// Children share one descriptor, and so leave its offset alone. A file by name may be a pipe.
static bool read_text(int descriptor, bool is_shared, Buffer *out) {
    char block[16 * KIB];
    while (out->size <= TEXT_BYTES_MAX) {
        ssize_t got = is_shared ? pread(descriptor, block, sizeof block, (off_t)out->size)
                                : read(descriptor, block, sizeof block);
        if (got == 0 || (got < 0 && errno != EINTR)) return got == 0;
        if (got > 0) buffer_append(out, slice_of(block, (size_t)got));
    }
    return true;
}

bool config_load(const char *path, int descriptor, Config **out, Error *err) {
    *out = NULL;
    bool is_shared = descriptor >= 0;
    int from = is_shared ? descriptor : open(path, O_RDONLY | O_CLOEXEC);
    Buffer text = {0};
    bool ok = (is_shared || from < 0 || quiet_file_await(from, path, err)) &&
              ((from >= 0 && read_text(from, is_shared, &text)) ||
               error_from_errno(err, errno, "cannot read the configuration %s", path));
    if (!is_shared && from >= 0) close(from);
    if (ok && text.size > TEXT_BYTES_MAX)
        ok = error_set(err, CAUSE_INVALID, "the configuration %s is larger than 16 MiB", path);
    ok = ok && config_parse(buffer_slice(&text), path, out, err);
    buffer_free(&text);
    if (!ok) err->cause = CAUSE_INVALID;
    return ok;
}

void config_free(Config *config) {
    if (!config) return;
    arena_free(&config->arena);
    free(config);
}

bool config_share(const Config *config, int *descriptor, Error *err) {
    *descriptor = memfd_create("dredge.yaml", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (*descriptor >= 0 && descriptor_write(*descriptor, 0, config->text) &&
        fcntl(*descriptor, F_ADD_SEALS, F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE) == 0)
        return true;
    error_from_errno(err, errno, "cannot hand on the configuration");
    if (*descriptor >= 0) close(*descriptor);
    *descriptor = -1;
    return false;
}

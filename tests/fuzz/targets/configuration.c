// configuration.c: dredge.yaml, AWS's files of profiles, and the addresses of catalogs and files.
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../fuzz.h"
#include "base/descriptor.h"
#include "base/secrets.h"
#include "catalog/postgres_uri.h"
#include "catalog/rest_url.h"
#include "net/aws_profile.h"
#include "policy/config.h"
#include "store/location.h"

static void read_configuration(const Trial *trial, Slice text) {
    Config *config;
    if (!survived(trial, config_parse(text, "/etc/dredge.yaml", &config, trial->err))) return;
    assert(config_find(config, (TableName){.name = "/lake/web/events"}).terms);
    for (size_t i = 0; i < config->catalogs.count; i++)
        assert(config_find(config, (TableName){config->catalogs.items[i].key, "shop.events", "s3://lake/t"})
                   .terms);
    config_store_properties(config, "s3://lake/delta/events");
    config_free(config);
}

// The parser takes a file, which is one in memory.
static void read_profiles(const Trial *trial, Slice text) {
    int descriptor = memfd_create("profiles", MFD_CLOEXEC);
    assert(descriptor >= 0 && descriptor_write(descriptor, 0, text));
    setenv("AWS_CONFIG_FILE", arena_printf(trial->arena, "/proc/self/fd/%d", descriptor), true);
    survived(trial, aws_profiles_read(trial->arena, &(AwsProfiles){0}, trial->err));
    setenv("AWS_CONFIG_FILE", "/dev/null", true);
    close(descriptor);
}

static void read_address(const Trial *trial, const char *text) {
    Arena *arena = trial->arena;
    touch(slice_of_text(uri_redacted(text, arena)));
    if (postgres_takes(text))
        survived(trial, postgres_uri_parse(text, &(Properties){0}, arena, &(Properties){0}, trial->err));
    if (survived(trial, rest_url_check(text, trial->err))) assert(rest_url_same_origin(text, text));
    survived(trial, rest_name_split(text, arena, &(TextList){0}, trial->err));
    assert(location_equal(text, text));
    location_below(text, "s3://lake/t", arena);
    location_below("/lake/t/data", text, arena);
}

void fuzz_configuration(const Trial *trial) {
    const InputFile *input = trial->files.items;
    if (!input) return;
    if (strcmp(input->path, "profiles") == 0)
        read_profiles(trial, input->bytes);
    else if (strcmp(input->path, "address") == 0)
        read_address(trial, arena_text(trial->arena, input->bytes));
    else
        read_configuration(trial, input->bytes);
}

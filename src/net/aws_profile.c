#include "net/aws_profile.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/small_file.h"
#include "base/text.h"
#include "net/aws.h"

#define FILE_BYTES_MAX MIB
#define SPACE " \t\r\n"

typedef struct {
    AwsProfiles *profiles;
    Arena *arena;
    bool is_config;
    Properties *settings;  // Of the section being read.
    const char *parent;    // The last setting that was not indented under another.
    size_t parent_indent;
} Parser;

static char *trimmed(char *text) {
    text += strspn(text, SPACE);
    for (size_t size = strlen(text); size > 0 && strchr(SPACE, text[size - 1]);) text[--size] = '\0';
    return text;
}

bool aws_file_read(const char *path, Arena *arena, char **out, Error *err) {
    Slice text;
    if (!small_file_read(path, FILE_BYTES_MAX, arena, &text, err)) return false;
    *out = trimmed(arena_text(arena, text));
    return true;
}

static AwsSection *find_section(const AwsProfiles *profiles, const char *kind, const char *name) {
    for (size_t i = 0; i < profiles->sections.count; i++) {
        AwsSection *section = &profiles->sections.items[i];
        if (strcmp(section->kind, kind) == 0 && strcmp(section->name, name) == 0) return section;
    }
    return NULL;
}

const Properties *aws_profiles_find(const AwsProfiles *profiles, const char *kind, const char *name) {
    const AwsSection *section = name ? find_section(profiles, kind, name) : NULL;
    return section ? &section->settings : NULL;
}

// The credentials file says "[lake]". The other says "[profile lake]", "[services local]" or "[default]".
static void begin_section(Parser *parser, char *title) {
    const char *kind = "profile";
    if (parser->is_config && strcmp(title, "default") != 0) {
        kind = strsep(&title, " \t");
        title = title ? trimmed(title) : "";
        if (strlen(title) > 1 && title[0] == '"' && text_ends_with(title, "\"")) {
            title[strlen(title) - 1] = '\0';
            title++;
        }
    }
    if (!find_section(parser->profiles, kind, title))
        LIST_PUSH(parser->arena, &parser->profiles->sections, (AwsSection){.kind = kind, .name = title});
    parser->settings = &find_section(parser->profiles, kind, title)->settings;
    parser->parent = NULL;
}

static bool parse_line(Parser *parser, char *line) {
    size_t indent = strspn(line, " \t");
    line = trimmed(line);
    if (!*line || *line == '#' || *line == ';') return true;
    if (*line == '[') {
        char *title = line + 1, *end = strchr(title, ']');
        if (!end) return false;
        *end = '\0';
        begin_section(parser, trimmed(title));
        return true;
    }
    bool is_nested = parser->parent && indent > parser->parent_indent;
    char *key = trimmed(strsep(&line, "=:"));
    if (!line || !parser->settings) return is_nested;
    for (char *c = key; *c; c++) *c = (char)tolower((uint8_t)*c);
    if (is_nested) {
        key = arena_printf(parser->arena, "%s.%s", parser->parent, key);
    } else {
        parser->parent = key;
        parser->parent_indent = indent;
    }
    // Not properties_set: the secrets of many unused profiles would crowd out those in use.
    LIST_PUSH(parser->arena, parser->settings, (Property){key, trimmed(line)});
    return true;
}

static bool parse_file(Parser *parser, const char *path, Error *err) {
    char *rest = NULL;
    if (!aws_file_read(path, parser->arena, &rest, err)) return err->cause == CAUSE_NOT_FOUND;
    while (rest)
        if (!parse_line(parser, strsep(&rest, "\n")))  // The line is not shown, since it may hold a secret.
            return error_set(err, CAUSE_INVALID,
                             "%s: a line%s%s is neither [section] nor key = value within one", path,
                             parser->parent ? " after " : "", parser->parent ? parser->parent : "");
    return true;
}

static const char *file_path(const char *variable, const char *usual, Arena *arena) {
    const char *path = PROPERTY(NULL, variable), *home = getenv("HOME");
    if (!path) path = usual;
    return home && text_starts_with(path, "~/") ? arena_printf(arena, "%s%s", home, path + 1) : path;
}

bool aws_profiles_read(Arena *arena, AwsProfiles *out, Error *err) {
    *out = (AwsProfiles){.credentials_path =
                             file_path("$AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials", arena),
                         .config_path = file_path("$AWS_CONFIG_FILE", "~/.aws/config", arena)};
    return parse_file(&(Parser){.profiles = out, .arena = arena, .is_config = true}, out->config_path, err) &&
           parse_file(&(Parser){.profiles = out, .arena = arena}, out->credentials_path, err);
}

const char *aws_profile_in_properties(const Properties *properties, const char *service, Arena *arena) {
    return PROPERTY(properties, arena_printf(arena, "%s.profile-name", service), "client.profile-name");
}

const char *aws_profile_named(const Properties *properties, const char *service, Arena *arena) {
    const char *name = aws_profile_in_properties(properties, service, arena);
    return name ? name : PROPERTY(NULL, "$AWS_PROFILE", "$AWS_DEFAULT_PROFILE");
}

// Files that cannot be read say nothing here. Whoever needs keys from them is told why.
static const Properties *profile_in_use(const Properties *properties, const char *service, Arena *arena,
                                        AwsProfiles *profiles) {
    Error ignored;
    const char *name = aws_profile_named(properties, service, arena);
    if (!aws_profiles_read(arena, profiles, &ignored)) return NULL;
    return aws_profiles_find(profiles, "profile", name ? name : "default");
}

const char *aws_setting(const Properties *properties, const char *service, const char *variable,
                        const char *key, Arena *arena) {
    AwsProfiles profiles;
    const char *value = PROPERTY(NULL, variable);
    return value ? value : properties_get(profile_in_use(properties, service, arena, &profiles), key);
}

const char *aws_region(const Properties *properties, const char *service, Arena *arena) {
    const char *region = PROPERTY(properties, arena_printf(arena, "%s.region", service), "client.region",
                                  "client.assume-role.region", "$AWS_REGION");
    return region ? region : aws_setting(properties, service, "$AWS_DEFAULT_REGION", "region", arena);
}

const char *aws_endpoint(const Properties *properties, const char *service, Arena *arena) {
    const char *url = properties_get(properties, arena_printf(arena, "%s.endpoint", service));
    if (url) return url;
    const char *ignores = aws_setting(properties, service, "$AWS_IGNORE_CONFIGURED_ENDPOINT_URLS",
                                      "ignore_configured_endpoint_urls", arena);
    if (ignores && text_is_any_case(slice_of_text(ignores), "true")) return NULL;
    char *variable = arena_printf(arena, "$AWS_ENDPOINT_URL_%s", service);
    for (char *c = variable; *c; c++) *c = (char)toupper((uint8_t)*c);
    if ((url = PROPERTY(NULL, variable, "$AWS_ENDPOINT_URL"))) return url;
    AwsProfiles profiles;
    const Properties *profile = profile_in_use(properties, service, arena, &profiles);
    const Properties *services =
        aws_profiles_find(&profiles, "services", properties_get(profile, "services"));
    url = properties_get(services, arena_printf(arena, "%s.endpoint_url", service));
    return url ? url : properties_get(profile, "endpoint_url");
}

const char *aws_ca_file(const Properties *properties, const char *service, Arena *arena) {
    const char *path = PROPERTY(properties, arena_printf(arena, "%s.ca-file", service), "client.ca-file");
    return path ? path : aws_setting(properties, service, "$AWS_CA_BUNDLE", "ca_bundle", arena);
}

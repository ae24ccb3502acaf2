// config_tiers.c: a profile's keys in the file, tiers, their canaries, and the bounds on overrides.
#include <math.h>

#include "base/text.h"
#include "policy/config_reader.h"

#define TIER_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"
enum { NEAR_FACTOR = 4 };

typedef struct {
    const Key *key;
    const YamlNode *node;
} Given;
typedef LIST(Given) GivenList;

// The words that may follow `prefix`, which is empty or a group's name and a dot.
static TextList words_below(const char *prefix, const char *const *others, Arena *arena) {
    TextList words = {0};
    EACH_KEY (key) {
        if (!text_starts_with(key->name, prefix)) continue;
        const char *rest = key->name + strlen(prefix);
        Slice word = slice_of(rest, strcspn(rest, "."));
        if (!words.count || !slice_is(word, words.items[words.count - 1]))
            LIST_PUSH(arena, &words, arena_text(arena, word));
    }
    for (; others && *others; others++) LIST_PUSH(arena, &words, *others);
    LIST_PUSH(arena, &words, NULL);
    return words;
}

static bool gather_group(Reader *reader, const YamlNode *group, GivenList *out) {
    Arena *arena = reader->arena;
    const char *prefix = arena_printf(arena, "%s.", group->key);
    if (group->kind == NODE_TEXT && strcmp(group->key, "modes") == 0) {
        EACH_KEY (key) {
            if (key->kind == KEY_MODE) LIST_PUSH(arena, out, (Given){key, group});
        }
        return true;
    }
    const YamlNode *vacuum = yaml_member(group, "vacuum");
    if (vacuum) return reader_fail(reader, vacuum, "unknown key \"vacuum\"; did you mean expire?");
    if (!reader_map(reader, group, group->key, words_below(prefix, NULL, arena).items)) return false;
    EACH_CHILD (child, group) {
        LIST_PUSH(arena, out, (Given){key_find(arena_printf(arena, "%s%s", prefix, (*child)->key)), *child});
    }
    return true;
}

// The profile's keys in a map that may also hold `others`.
static bool gather(Reader *reader, const YamlNode *map, const char *const *others, GivenList *out) {
    *out = (GivenList){0};
    if (!map) return true;
    if (!reader_map(reader, map, map->key, words_below("", others, reader->arena).items)) return false;
    EACH_CHILD (child, map) {
        const Key *key = key_find((*child)->key);
        bool is_other = false;
        for (size_t i = 0; others && others[i]; i++) is_other |= strcmp(others[i], (*child)->key) == 0;
        if (key)
            LIST_PUSH(reader->arena, out, (Given){key, *child});
        else if (!is_other && !gather_group(reader, *child, out))
            return false;
    }
    return true;
}

bool reader_value(Reader *reader, const Key *key, const YamlNode *node, Profile *profile) {
    if (key->kind < KEY_NAMES) {
        const char *text = "";
        if (!reader_text(reader, node, key->name, &text)) return false;
        bool is_path = key->kind == KEY_FILE || (key->kind == KEY_PROGRAM && strchr(text, '/'));
        return (!is_path || reader_path(reader, node, key->name, &text)) &&
               (key_parse(key, text, profile, reader->arena, reader->err) ||
                reader_fail_value(reader, key->name, node));
    }
    TextList texts;
    if (!reader_texts(reader, node, key->name, &texts)) return false;
    key_clear(key, profile);
    for (size_t i = 0; i < texts.count; i++) {
        const YamlNode *item = reader_item(node, i);
        const char *text = texts.items[i];
        bool is_path = key->kind == KEY_TABLES && (strchr(text, '/') || !strchr(text + 1, '.'));
        if (is_path && !reader_path(reader, item, key->name, &text)) return false;
        if (key->kind == KEY_PATHS && !reader_check_pattern(reader, item, key->name, text)) return false;
        if (!key_parse(key, text, profile, reader->arena, reader->err))
            return reader_fail_value(reader, key->name, item);
    }
    return true;
}

static bool apply(Reader *reader, GivenList given, SourceKind source, Terms *terms) {
    for (size_t i = 0; i < given.count; i++) {
        const Given *one = &given.items[i];
        if (!reader_value(reader, one->key, one->node, &terms->profile)) return false;
        terms->sources[key_index(one->key)] = (KeySource){source, one->node->line};
    }
    for (size_t i = 0; i < given.count; i++)
        if (given.items[i].key == key_find("auto-below.share") &&
            terms->sources[key_index(key_find("auto-below.bytes"))].kind == SOURCE_BUILT_IN)
            return reader_fail(reader, given.items[i].node, "auto-below needs bytes as well as a share");
    return true;
}

bool reader_terms(Reader *reader, const YamlNode *map, SourceKind source, Terms *terms) {
    GivenList given;
    return gather(reader, map, NULL, &given) && apply(reader, given, source, terms);
}

static Range default_range(const Key *key, double own) {
    switch (key->leeway) {
    case LEEWAY_ANY: break;
    case LEEWAY_NEAR: return own > 0 ? (Range){own / NEAR_FACTOR, own * NEAR_FACTOR} : (Range){0, INFINITY};
    case LEEWAY_FILE_SIZE: return (Range){own > 0 ? fmin(own, 16.0 * MIB) : 16.0 * MIB, fmax(own, 4.0 * GIB)};
    case LEEWAY_STRICTER: return key->looser == LOOSER_IF_LOWER ? (Range){own, INFINITY} : (Range){0, own};
    }
    return (Range){0, INFINITY};
}

static bool read_bound(Reader *reader, const Tier *tier, const Key *key, const YamlNode *node, double *out) {
    if (!node) return true;
    Profile holder = {0};
    if (!reader_value(reader, key, node, &holder)) return false;
    *out = key_number(key, &holder);
    reader_note(reader,
                arena_printf(reader->arena, "tiers.%s.bounds.%s.%s", tier->name, key->name, node->key),
                key_text(key, &holder, reader->arena));
    return true;
}

static bool read_bounds(Reader *reader, Tier *tier) {
    EACH_KEY (key) {
        tier->stated[key_index(key)] = (Range){0, INFINITY};
        if (key->kind <= KEY_MODE)
            tier->ranges[key_index(key)] = default_range(key, key_number(key, &tier->terms.profile));
    }
    GivenList given;
    if (!gather(reader, yaml_member(tier->node, "bounds"), NULL, &given)) return false;
    for (size_t i = 0; i < given.count; i++) {
        const Key *key = given.items[i].key;
        const YamlNode *node = given.items[i].node;
        Range *range = &tier->ranges[key_index(key)];
        if (key->kind > KEY_MODE || key->kind == KEY_FLAG)
            return reader_fail(reader, node, "%s can have no bounds", key->name);
        if (!reader_map(reader, node, "a bound", WORDS("min", "max")) ||
            !read_bound(reader, tier, key, yaml_member(node, "min"), &range->least) ||
            !read_bound(reader, tier, key, yaml_member(node, "max"), &range->most))
            return false;
        if (yaml_member(node, "min")) tier->stated[key_index(key)].least = range->least;
        if (yaml_member(node, "max")) tier->stated[key_index(key)].most = range->most;
        if (range->least > range->most)
            return reader_fail(reader, node, "%s: the least, %s, is above the most, %s", key->name,
                               key_number_text(key, range->least, reader->arena),
                               key_number_text(key, range->most, reader->arena));
    }
    return true;
}

static bool check_range(Reader *reader, const Given *given, const Tier *tier, const Range *ranges,
                        const Terms *terms) {
    const Key *key = given->key;
    if (key->kind > KEY_MODE) return true;
    const Range *range = &ranges[key_index(key)];
    double number = key_number(key, &terms->profile);
    if (number >= range->least && number <= range->most) return true;
    bool is_low = number < range->least;
    reader_fail(reader, given->node, "%s: %s is past the bounds of tier %s, which allow %s %s", key->name,
                key_number_text(key, number, reader->arena), tier->name, is_low ? "at least" : "at most",
                key_number_text(key, is_low ? range->least : range->most, reader->arena));
    return error_hint(reader->err, "choose another tier, or widen this one's bounds");
}

bool reader_check_override(Reader *reader, const YamlNode *map, const Tier *tier, const Terms *terms) {
    GivenList given;
    if (!gather(reader, map, NULL, &given)) return false;
    size_t count = 0;
    for (size_t i = 0; i < given.count; i++) {
        const Key *key = given.items[i].key;
        const YamlNode *node = given.items[i].node;
        count += !i || node != given.items[i - 1].node;
        if (count > reader->overrides_max) {
            reader_fail(reader, node, "%s is override number %zu, and max-overrides is %" PRIu64, key->name,
                        count, reader->overrides_max);
            return error_hint(reader->err, "make a tier for such tables");
        }
        if (!check_range(reader, &given.items[i], tier, tier->ranges, terms)) return false;
    }
    return true;
}

static bool read_canary(Reader *reader, Tier *tier) {
    const YamlNode *node = yaml_member(tier->node, "canary");
    if (!node) return true;
    Terms *canary = ARENA_NEW(reader->arena, Terms, 1);
    *canary = tier->terms;
    canary->profile.is_canary = true;
    tier->canary = canary;
    GivenList given;
    if (!reader_map(reader, node, "canary", WORDS("match", "set")) ||
        !reader_patterns(reader, yaml_member(node, "match"), "match", &tier->canary_patterns) ||
        !gather(reader, yaml_member(node, "set"), NULL, &given) ||
        !apply(reader, given, SOURCE_CANARY, canary))
        return false;
    for (size_t i = 0; i < given.count; i++)
        if (!check_range(reader, &given.items[i], tier, tier->stated, canary)) return false;
    return (tier->canary_patterns.count && yaml_member(node, "set")) ||
           reader_fail(reader, node, "a canary needs match, its tables, and set, the values that they try");
}

static bool take_base(Reader *reader, Tier *tier) {
    const Profile *built_in = profile_built_in(tier->name);
    const YamlNode *named = yaml_member(tier->node, "based-on");
    if (built_in) {
        tier->terms.profile = *built_in;
        return !named ||
               reader_fail(reader, named, "%s is built in, and is based on no other tier", tier->name);
    }
    if (!named)
        return reader_fail(reader, tier->node, "the tier \"%s\" is not p1, p2 or p3, so it needs based-on",
                           tier->name);
    Tier *base;
    if (!reader_tier(reader, named, &base)) return false;
    tier->terms = base->terms;
    tier->terms.profile.tier = tier->name;
    return true;
}

static bool read_tier(Reader *reader, Tier *tier) {
    if (tier->is_done) return true;
    if (tier->is_begun) return reader_fail(reader, tier->node, "the tier %s is based on itself", tier->name);
    tier->is_begun = true;
    GivenList given;
    tier->is_done = gather(reader, tier->node, WORDS("based-on", "bounds", "canary"), &given) &&
                    take_base(reader, tier) && apply(reader, given, SOURCE_TIER, &tier->terms) &&
                    read_bounds(reader, tier) && read_canary(reader, tier);
    return tier->is_done;
}

bool reader_tier(Reader *reader, const YamlNode *node, Tier **out) {
    const char *name = "p2";
    *out = reader->tiers.items;
    if (!reader_text(reader, node, "tier", &name)) return false;
    for (; *out < reader->tiers.items + reader->tiers.count; ++*out)
        if (strcmp((*out)->name, name) == 0) return read_tier(reader, *out);
    return reader_fail_unknown(reader, node, "tier", node->text, reader->config->tiers);
}

static void add_tier(Reader *reader, const char *name, const YamlNode *node) {
    LIST_PUSH(reader->arena, &reader->tiers, (Tier){name, .node = node});
    LIST_PUSH(reader->arena, &reader->config->tiers, name);
}

bool read_tiers(Reader *reader, const YamlNode *tiers) {
    if (!reader_map(reader, tiers, "tiers", NULL)) return false;
    for (const char *const *name = WORDS("p1", "p2", "p3"); *name; name++)
        add_tier(reader, *name, yaml_member(tiers, *name));
    EACH_CHILD (child, tiers) {
        const char *name = (*child)->key;
        if (!*name || name[strspn(name, TIER_LETTERS)] || strcmp(name, UNLISTED_TIER) == 0)
            return reader_fail(reader, *child,
                               "a tier's name is letters, digits, - and _, other than " UNLISTED_TIER);
        if (!profile_built_in(name)) add_tier(reader, name, *child);
    }
    for (size_t i = 0; i < reader->tiers.count; i++)
        if (!read_tier(reader, &reader->tiers.items[i])) return false;
    return true;
}

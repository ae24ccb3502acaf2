// dredge report: what maintenance achieved and cost.
#include "base/calendar.h"
#include "cli/command.h"
#include "cli/records.h"
#include "cli/review_report.h"

#define DEFAULT_PERIOD_MS ((int64_t)30 * SECONDS_PER_DAY * 1000)

static bool run(Session *session, Error *err) {
    const Arguments *arguments = &session->arguments;
    Arena *arena = &session->arena;
    Grouping grouping = REVIEW_BY_TIER;
    if (arguments->by && !grouping_find(arguments->by, &grouping))
        return error_set(err, CAUSE_INVALID, "--by takes tier, owner or table, not \"%s\"", arguments->by);

    int64_t since_ms =
        session->started_ms - (arguments->since.is_given ? arguments->since.ms : DEFAULT_PERIOD_MS);
    Selection selection;
    Review review;
    if (!records_selection(arguments, &selection, err) || !session_open_state(session, err) ||
        !review_gather(session->state, selection, grouping, since_ms, arena, &review, err))
        return false;
    if (session->json) {
        document_take_members(session->json, review_encode(&review));
    } else if (arguments->csv) {
        review_write_csv(&review, session->out.file, arena);
    } else {
        screen_line(&session->out, STYLE_HEADING, "From %s to %s UTC", display_time(review.from_ms, arena),
                    display_time(review.to_ms, arena));
        session_print_state(session);
        review_print(&review, &session->out, arena);
    }
    return true;
}

const Command COMMAND_REPORT = {
    .name = "report",
    .summary = "show attainment, storage reclaimed and pinned, planning time and cost",
    .description =
        (const char *const[]){
            "Sums up the recorded samples and runs of a period: how well the objectives were",
            "kept, what was reclaimed and is still pinned, what it cost, and what to look into.",
            "Reads the state file only.",
            NULL,
        },
    .examples =
        (const char *const[]){
            "dredge report",
            "dredge report --since 7d --by table --tier p1",
            "dredge report --since 90d --by owner --csv",
            NULL,
        },
    .option_sets = OPTIONS_GENERAL | OPTIONS_REPORT | OPTIONS_CSV | OPTIONS_SERVER,
    .run = run,
};

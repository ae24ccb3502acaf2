// A table's standing as it is stored: the scheduler's, and the service's own particulars.
#include "service/parts.h"

const char *standing_encode(Board *board, const Tended *table, Arena *arena) {
    const Particulars *particulars = &table->particulars;
    json_object *standing = heap_checked(json_object_new_object());
    json_set_text(standing, "format", particulars->format);
    json_set_text(standing, "location", particulars->location);
    json_set_integer(standing, "state_id", particulars->state_id);
    json_set_flag(standing, "held", particulars->is_held);
    json_set_integer(standing, "resumed_ms", particulars->resumed_ms);
    json_object *decided = json_set_object(standing, "decided_ms");
    for (Action action = 0; action < ACTION_COUNT; action++)
        if (particulars->decided_ms[action])
            json_set_integer(decided, action_name(action), particulars->decided_ms[action]);
    json_object_object_add(standing, "schedule", scheduler_standing(board->scheduler, table->id));
    const char *text = arena_text(arena, json_encode(standing, arena));
    json_object_put(standing);
    return text;
}

static const char *keep_text(Board *board, json_object *standing, const char *key) {
    return arena_strdup_or_null(&board->arena, json_text(standing, key));
}

void standing_take_particulars(Board *board, Tended *table, json_object *standing) {
    Particulars *particulars = &table->particulars;
    *particulars = (Particulars){keep_text(board, standing, "format"), keep_text(board, standing, "location"),
                                 .is_held = json_flag(standing, "held")};
    json_integer(standing, "state_id", &particulars->state_id);
    json_integer(standing, "resumed_ms", &particulars->resumed_ms);
    for (Action action = 0; action < ACTION_COUNT; action++)
        json_integer(json_member(standing, "decided_ms"), action_name(action),
                     &particulars->decided_ms[action]);
}

void standing_restore(Board *board, Tended *table, json_object *standing) {
    Error err;
    if (scheduler_restore(board->scheduler, table->id, json_member(standing, "schedule"), board_now(board),
                          &err))
        return;
    error_wrap(&err, "it starts afresh");
    board_log(board, LOG_WARNING_LEVEL, "standing_damaged", table->id, err.message);
}

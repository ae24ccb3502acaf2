// spark_messages.c: the orders that go to Spark's workers, and their replies.
#include <stdio.h>

#include "../fuzz.h"
#include "spark/message.h"

// What is accepted must be encoded as something that is accepted, and that is then encoded the same.
static void check_order(const Trial *trial, const WorkOrder *order) {
    Buffer first = {0}, second = {0};
    WorkOrder again;
    work_order_encode(order, &first);
    assert(work_order_decode(buffer_slice(&first), trial->arena, &again, trial->err));
    work_order_encode(&again, &second);
    assert(slice_equal(buffer_slice(&first), buffer_slice(&second)));
    buffer_free(&first);
    buffer_free(&second);
}

static void read_reply(const Trial *trial, const RewriteTask *task, Slice bytes) {
    WorkReply reply;
    if (!survived(trial, work_reply_decode(bytes, task, trial->arena, &reply, trial->err))) return;
    const RewriteResult *result = &reply.attempt.result;
    for (size_t i = 0; i < result->output_count; i++) {
        const Output *output = &result->outputs[i];
        assert(strstr(path_name(output->path), task->output_stem) == path_name(output->path));
        for (size_t c = 0; c < output->column_count; c++)
            if (output->columns[c].field)
                scalar_format(output->columns[c].field, output->columns[c].max, trial->arena);
    }
}

// Two files are an order and its reply. One is a list of accesses, sealed or not.
void fuzz_spark_messages(const Trial *trial) {
    const InputFile *inputs = trial->files.items;
    WorkOrder order;
    if (trial->files.count == 1) {
        Cursor sealed = cursor_of(inputs->bytes);
        Slice content;
        if (!survived(trial, message_unseal(&sealed, &content, trial->err))) content = inputs->bytes;
        survived(trial, accesses_decode(content, trial->arena, &(SharedAccesses){0}, trial->err));
    } else if (trial->files.count == 2 &&
               survived(trial, work_order_decode(inputs[0].bytes, trial->arena, &order, trial->err))) {
        check_order(trial, &order);
        read_reply(trial, &order.task, inputs[1].bytes);
    }
}

static void print_message(const char *name, Buffer *message) {
    printf("%s ", name);
    for (size_t i = 0; i < message->size; i++) printf("%02x", message->data[i]);
    printf("\n");
    message->size = 0;
}

void print_spark_messages(const RewriteTask *task, const RewriteResult *result) {
    SourceRefusal refusal = {0, {CAUSE_UNSUPPORTED, "encrypted", "decrypt it"}};
    const Attempt attempts[] = {{true, .result = *result},
                                {.refusals = {&refusal, 1}, .failure = refusal.why}};
    SharedAccess access = {.prefix = "s3://lake", .properties = {&(Property){"s3.region", "a"}, 1}};
    Buffer message = {0}, sealed = {0};
    work_order_encode(&(WorkOrder){*task, true, FUZZ_NOW_MS}, &message);
    print_message("order", &message);
    for (size_t i = 0; i < COUNT_OF(attempts); i++) {
        work_reply_encode(task, &(WorkReply){"host", .attempt = attempts[i]}, &message);
        print_message("reply", &message);
    }
    accesses_encode(&(SharedAccesses){&access, 1}, &message);
    message_seal(buffer_slice(&message), &sealed);
    print_message("accesses", &message);
    print_message("accesses", &sealed);
    buffer_free(&message);
    buffer_free(&sealed);
}

#include "output_log.h"

#include "events.h"

enum { TAIL_SIZE = 4096 };

typedef struct {
    Buffer head, tail;
    int64_t total;      /* bytes */
    int64_t at_request; /* the total when the last request was sent */
} Log;

static struct {
    size_t head_size;
    Log logs[OUTPUTS];
} output;

void output_log_keep(size_t size) { output.head_size = size; }

void output_log_add(Stream stream, Words data) {
    Log *log = &output.logs[stream];
    size_t for_head = smaller(data.size, output.head_size - log->head.size);
    Buffer *tail = &log->tail;
    log->total += data.size;
    buffer_add(&log->head, data.data, for_head);
    buffer_add(tail, data.data + for_head, data.size - for_head);
    if (tail->size > TAIL_SIZE) {
        memmove(tail->data, tail->data + tail->size - TAIL_SIZE, TAIL_SIZE);
        tail->size = TAIL_SIZE;
    }
}

void output_log_mark_request(void) {
    for (int i = 0; i < OUTPUTS; i++) output.logs[i].at_request = output.logs[i].total;
}

void output_log_totals(int64_t printed[OUTPUTS]) {
    for (int i = 0; i < OUTPUTS; i++) printed[i] = output.logs[i].total;
}

void output_log_report(void) {
    static const char *const names[OUTPUTS] = {"stdout", "stderr", "channel"};
    for (int i = 0; i < OUTPUTS; i++) {
        const Log *log = &output.logs[i];
        Buffer *words = event("output");
        put_text(words, names[i]);
        put_number(words, log->total);
        put_number(words, log->at_request);
        put_bytes(words, log->head.data, log->head.size);
        put_bytes(words, log->tail.data, log->tail.size);
    }
}

void output_log_forget(void) {
    for (int i = 0; i < OUTPUTS; i++) output.logs[i].head.size = output.logs[i].tail.size = 0;
}

#include "transcript.h"

#include "events.h"
#include "step.h"

static struct {
    size_t capacity; /* bytes, for all the streams between two reports; 0 if none is wanted */
    size_t size;
    Buffer texts[OUTPUTS];
    bool has_gap;
} transcript;

static Error keep_transcript(Words *arguments) {
    transcript.capacity = take_number(arguments);
    return NULL;
}
STEP("keep-transcript", keep_transcript, "capacity:number");

void transcript_add(Stream stream, const Message *message, bool ends_line) {
    if (!transcript.capacity || transcript.has_gap) return;
    transcript.size += message->text.size + ends_line;
    transcript.has_gap = message->is_overlong || transcript.size > transcript.capacity;
    if (transcript.has_gap) return;
    buffer_add(&transcript.texts[stream], message->text.data, message->text.size);
    if (ends_line) buffer_add(&transcript.texts[stream], "\n", 1);
}

void transcript_report(void) {
    if (!transcript.size && !transcript.has_gap) return;
    Buffer *words = event("transcript");
    put_number(words, transcript.has_gap);
    for (Stream stream = STDOUT; stream < OUTPUTS; stream++) {
        Buffer *text = &transcript.texts[stream];
        put_bytes(words, text->data, transcript.has_gap ? 0 : text->size);
        text->size = 0;
    }
    transcript.size = 0;
}

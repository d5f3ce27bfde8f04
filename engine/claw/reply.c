#include "reply.h"

#include <string.h>

#include "../core/utf8.h"
#include "characters.h"

typedef struct {
    char *text;
    size_t size, capacity; /* without the NUL */
} Writer;

/* `{name}` or `{name|fallback}`, where the name is one of the model's. */
typedef struct {
    uint32_t name;
    Text spelling, fallback; /* the fallback's bytes are NULL if there is none */
    size_t size;
} Placeholder;

static Text text_of(const char *string) { return (Text){(const uint8_t *)string, strlen(string)}; }

/* What does not fit is left out, by whole characters, and so is all that follows. */
static void put(Writer *writer, Text text) {
    if (text.size > writer->capacity - writer->size) {
        text.size = writer->capacity - writer->size;
        while (text.size && !starts_character(text.bytes[text.size])) text.size--;
        writer->capacity = writer->size + text.size;
    }
    memcpy(writer->text + writer->size, text.bytes, text.size);
    writer->size += text.size;
    writer->text[writer->size] = 0;
}

/* A control character would break the framing of a reply, so it is refused along with bad UTF-8. */
Error reply_copy(const Strings *strings, uint32_t index, size_t max_characters, char *copy) {
    Text text;
    TRY(strings_get(strings, index, &text));
    if (text.size > max_characters * UTF8_MAX_BYTES) return E_MALFORMED;
    memcpy(copy, text.bytes, text.size);
    copy[text.size] = 0;
    for (size_t i = 0; i < text.size; i++)
        if ((uint8_t)copy[i] < ' ') return E_MALFORMED;
    long length = utf8_length((const uint8_t *)copy, text.size);
    return length < 0 || (size_t)length > max_characters ? E_MALFORMED : OK;
}

static Error copy_values(const Tagger *tagger, Text request, const Spans *spans,
                         PicoClawAnswer *answer) {
    for (const Span *span = spans->items; span < spans->items + spans->count; span++) {
        PicoClawValue *value = &answer->values[answer->value_count++];
        TRY(reply_copy(&tagger->names, span->name, PICO_CLAW_MAX_NAME, value->name));
        char *copy = value->text;
        for (size_t at = span->start; at < span->end; at++)
            *copy++ = request.bytes[at] < ' ' ? ' ' : (char)request.bytes[at];
        *copy = 0;
    }
    return OK;
}

static bool find_name(const Strings *names, Text spelling, uint32_t *index) {
    Text name;
    for (*index = 0; !strings_get(names, *index, &name); ++*index)
        if (name.size == spelling.size && !memcmp(name.bytes, spelling.bytes, name.size))
            return true;
    return false;
}

static bool read_placeholder(const Strings *names, const char *text, Placeholder *placeholder) {
    if (*text != '{') return false;
    size_t end = 1, bar = 0;
    for (; text[end] && text[end] != '{' && text[end] != '}'; end++)
        if (text[end] == '|' && !bar) bar = end;
    const uint8_t *bytes = (const uint8_t *)text;
    *placeholder = (Placeholder){.spelling = {bytes + 1, (bar ? bar : end) - 1}, .size = end + 1};
    if (bar) placeholder->fallback = (Text){bytes + bar + 1, end - bar - 1};
    return text[end] == '}' && find_name(names, placeholder->spelling, &placeholder->name);
}

/* Returns whether there was anything to put. */
static bool put_values(Writer *writer, const Placeholder *placeholder, const Spans *spans,
                       const PicoClawAnswer *answer) {
    bool found = false;
    for (uint32_t i = 0; i < spans->count; i++) {
        if (spans->items[i].name != placeholder->name) continue;
        if (found) put(writer, text_of(", "));
        put(writer, text_of(answer->values[i].text));
        found = true;
    }
    if (!found && placeholder->fallback.bytes) put(writer, placeholder->fallback);
    return found || placeholder->fallback.bytes;
}

Error reply_write(const Model *model, uint32_t intent, Text request, const Spans *spans,
                  PicoClawAnswer *answer) {
    char pattern[PICO_CLAW_MAX_REPLY * UTF8_MAX_BYTES + 1];
    TRY(reply_copy(&model->intents.replies, intent, PICO_CLAW_MAX_REPLY, pattern));
    TRY(copy_values(&model->tagger, request, spans, answer));
    const Writer empty = {answer->reply, 0, sizeof answer->reply - 1};
    Writer writer = empty;
    const char *plain = pattern;
    for (const char *at = pattern; *at;) {
        Placeholder placeholder;
        if (!read_placeholder(&model->tagger.names, at, &placeholder)) {
            at++;
            continue;
        }
        put(&writer, (Text){(const uint8_t *)plain, (size_t)(at - plain)});
        if (!put_values(&writer, &placeholder, spans, answer)) {
            writer = empty;
            put(&writer, text_of("Missing: "));
            put(&writer, placeholder.spelling);
            return E_VALUE_MISSING;
        }
        plain = at += placeholder.size;
    }
    put(&writer, text_of(plain));
    return OK;
}

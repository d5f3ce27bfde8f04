/* A message is all that comes until the stream ends. */
#include "framing.h"
#include "step.h"
#include "streams.h"

static bool extract_all(Message *message, Words *data) {
    message_take(message, data, data->size);
    return message->is_overlong;
}

/* A close with nothing before it is no reply. */
static bool has_begun(Message *message) { return message->text.size > 0; }

static const Framing close_framing = {.extract = extract_all, .is_whole_at_end = has_begun};

static Error use_close(Words *arguments) {
    (void)arguments;
    streams_use_framing(&close_framing);
    return NULL;
}
STEP("use-close", use_close, "");

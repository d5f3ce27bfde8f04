#include "message.h"

void message_add(Message *message, const void *data, size_t size) {
    if (message->text.size + size > LONGEST_MESSAGE) message->is_overlong = true;
    buffer_add(&message->text, data, message->is_overlong ? 0 : size);
}

size_t message_take(Message *message, Words *data, uint64_t most) {
    size_t size = most < data->size ? most : data->size;
    message_add(message, data->data, size);
    skip_bytes(data, size);
    return size;
}

void message_note_arrival(Message *message, int64_t time) {
    Arrival *arrival = &message->arrival;
    if (arrival->first)
        arrival->longest_gap = larger(arrival->longest_gap, time - arrival->last);
    else
        arrival->first = time;
    if (message->text.size && !arrival->first_of_text) arrival->first_of_text = time;
    arrival->last = time;
}

void message_add_line(Message *message, const Message *line) {
    message->is_overlong |= line->is_overlong;
    message_add(message, line->text.data, line->text.size);
    if (!message->is_overlong) buffer_add(&message->text, "\n", 1);
    if (!line->arrival.first) return;
    message_note_arrival(message, line->arrival.first);
    Arrival *arrival = &message->arrival;
    arrival->longest_gap = larger(arrival->longest_gap, line->arrival.longest_gap);
    arrival->last = line->arrival.last;
}

void *message_state(Message *message, size_t size) {
    if (!message->state.size) {
        memset(buffer_reserve(&message->state, size), 0, size);
        message->state.size = size;
    }
    return message->state.data;
}

void message_clear(Message *message) {
    *message = (Message){.text = message->text, .state = message->state};
    message->text.size = message->state.size = 0;
}

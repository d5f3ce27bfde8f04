#include "fields.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* One name:type of a list of fields. */
typedef struct {
    Words name, type;
    bool is_optional; /* it ends in ? or * */
    bool repeats;     /* it ends in * */
} Field;

static Words take_until(const char **text, const char *delimiters) {
    Words part = {*text, strcspn(*text, delimiters)};
    *text += part.size;
    return part;
}

static Field take_field(const char **fields) {
    Field field = {.name = take_until(fields, ": ")};
    *fields += strspn(*fields, ":");
    field.type = take_until(fields, " ?*");
    field.repeats = **fields == '*';
    field.is_optional = field.repeats || **fields == '?';
    *fields += strspn(*fields, " ?*");
    return field;
}

static bool equals(Words word, const char *text) {
    return word.size == strlen(text) && !memcmp(word.data, text, word.size);
}

static bool is_text(Words word) { return !memchr(word.data, 0, word.size); }

static bool is_number(Words word) {
    errno = 0;
    (void)strtoll(word.data, NULL, 10);
    if (errno) return false;
    if (*word.data == '-') skip_bytes(&word, 1);
    return word.size && strspn(word.data, "0123456789") == word.size;
}

static bool are_texts(Words list) {
    while (list.size)
        if (!has_word(list) || !is_text(take_word(&list))) return false;
    return true;
}

/* Nothing is of a type that does not exist. */
static bool is_of_type(Words word, Words type) {
    if (equals(type, "bytes")) return true;
    if (equals(type, "number")) return is_number(word);
    if (equals(type, "flag")) return equals(word, "0") || equals(word, "1");
    if (equals(type, "text")) return is_text(word);
    if (equals(type, "texts")) return are_texts(word);
    return false;
}

/* Takes the field's words from the message. */
static bool is_valid(const Field *field, Words *words) {
    if (field->is_optional && !words->size) return true;
    do {
        if (!has_word(*words) || !is_of_type(take_word(words), field->type)) return false;
    } while (field->repeats && words->size);
    return true;
}

Error fields_check(const char *name, const char *fields, Words words) {
    while (*fields) {
        Field field = take_field(&fields);
        if (!is_valid(&field, &words))
            return failure("malformed message '%s': no valid %.*s", name, (int)field.name.size,
                           field.name.data);
    }
    return words.size ? failure("malformed message '%s': too many words", name) : NULL;
}

#include "fields.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static bool is_text(Words word) { return !memchr(word.data, 0, word.size); }

static bool is_number(Words word) {
    size_t sign = *word.data == '-';
    errno = 0;
    (void)strtoll(word.data, NULL, 10);
    return word.size > sign && strspn(word.data + sign, "0123456789") == word.size - sign && !errno;
}

static bool are_texts(Words list) {
    while (list.size)
        if (!has_word(list) || !is_text(take(&list))) return false;
    return true;
}

static bool is_of_type(Words word, const char *type, size_t length) {
#define IS(name) (length == sizeof(name) - 1 && !memcmp(type, name, length))
    if (IS("bytes")) return true;
    if (IS("number")) return is_number(word);
    if (IS("flag")) return word.size == 1 && (*word.data == '0' || *word.data == '1');
    if (IS("text")) return is_text(word);
    return IS("texts") && are_texts(word);
#undef IS
}

Error fields_check(const char *name, const char *fields, Words words) {
    for (const char *field = fields; *field; field += strspn(field, " ")) {
        const char *type = strchr(field, ':') + 1;
        size_t length = strcspn(type, " ?*");
        char mark = type[length];
        bool is_needed = mark != '?' && mark != '*';
        while (is_needed || words.size) {
            if (!has_word(words) || !is_of_type(take(&words), type, length))
                return failure("malformed message '%s': no valid %.*s", name,
                               (int)(type - 1 - field), field);
            if (mark != '*') break;
        }
        field = type + strcspn(type, " ");
    }
    return words.size ? failure("malformed message '%s': too many words", name) : NULL;
}

#include "error.h"

const char *error_message(int code) {
    switch (code) {
#define X(name, number, message)                                                                   \
    case name:                                                                                     \
        return message;
        ERROR_TABLE(X)
#undef X
    }
    return "unknown error";
}

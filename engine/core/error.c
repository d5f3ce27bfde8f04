#include "error.h"

const char *error_message(Error error) {
    switch (error) {
#define X(name, code, message)                                                                     \
    case name:                                                                                     \
        return message;
        ERROR_TABLE(X)
#undef X
    }
    return "unknown error";
}

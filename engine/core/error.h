/* Every result code of the engines. The high byte names the layer.
 * Released codes never change their meaning. */
#pragma once

#define ERROR_TABLE(X)                                                                             \
    X(OK, 0x0000, "success")                                                                       \
    X(E_USAGE, 0x0901, "wrong command line")                                                       \
    X(E_STREAM, 0x0902, "cannot read requests or write replies")                                   \
    X(E_SOCKET, 0x0903, "cannot listen there; check the folder and the length of the path")        \
    X(E_SOCKET_TAKEN, 0x0904, "another daemon or another kind of file has that path")              \
    X(E_SERIAL, 0x0905, "cannot use it as a serial line; check its path and permissions")          \
    X(E_TOO_LONG, 0x0A01, "the request is too long")                                               \
    X(E_NOT_UTF8, 0x0A02, "the request is not valid UTF-8")                                        \
    X(E_EMPTY, 0x0A03, "the request is empty")                                                     \
    X(E_NOT_HEX, 0x0A10, "the request holds something other than hex digits")                      \
    X(E_TOO_SHORT, 0x0A11, "the request is shorter than the model's input")                        \
    X(E_OUT_OF_SCOPE, 0x0B01, "the request is unlike every intent")                                \
    X(E_VALUE_MISSING, 0x0B02, "the request lacks a value that the reply needs")                   \
    X(E_OPEN, 0x0C01, "cannot open the model file; check its path and permissions")                \
    X(E_MAGIC, 0x0C02, "not a model file for this engine; export one with clawtool")               \
    X(E_VERSION, 0x0C03, "the model file has a newer format; update the engine")                   \
    X(E_SIZE, 0x0C04, "the model file is not the size that it declares; copy it again")            \
    X(E_CHECKSUM, 0x0C05, "the model file is damaged; copy it again")                              \
    X(E_MALFORMED, 0x0C06, "the model file contradicts itself; export it again")                   \
    X(E_VANISHED, 0x0C07, "the model file changed or became unreadable while in use; restore it")  \
    X(E_MODEL_ALIGN, 0x0C08, "the model is misaligned; put it at a multiple of 16 bytes")          \
    X(E_NO_MEMORY, 0x0D01, "the system refused memory; free some or raise the limit")              \
    X(E_POOL, 0x0D02, "the model needs more working memory than the pool may hold")                \
    X(E_ARENA_SMALL, 0x0D03, "the arena is too small; ask the library for the size it needs")      \
    X(E_ARENA_ALIGN, 0x0D04, "the arena is misaligned; put it at a multiple of 16 bytes")

#define X(name, code, message) name = code,
typedef enum { ERROR_TABLE(X) } Error;
#undef X

#define TRY(call)                                                                                  \
    do {                                                                                           \
        Error failure = (call);                                                                    \
        if (failure) return failure;                                                               \
    } while (0)

const char *error_message(int code);

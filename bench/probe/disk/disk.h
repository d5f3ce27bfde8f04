/* hilbench-disk: a disk whose power can be cut after the fact. It runs in a guest that is thrown
 * away, and _scenarios/power/disk.py gives it its commands.
 *
 * A loop device or nandsim keeps its content in a file that we serve through FUSE. So each write
 * and each flush reaches us, in order, and goes into a log. The disk can then be put back as it was
 * when it was frozen, with any of the logged writes on top. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* In the current directory. */
#define SERVED_FILE "served"
#define INDEX_FILE "index" /* a line for each piece of a write, and for each flush */

enum { SECTOR = 512, BLOCK = 4096 };
enum { LARGEST_TRANSFER = 128 << 10, MOST_ERASE_BLOCKS = 16384 };
enum { NAND_PAGE = 2048, NAND_SPARE = 64, NAND_PAGES_PER_BLOCK = 64 };
/* nandsim's file has each page with its spare area. */
enum { RAW_PAGE = NAND_PAGE + NAND_SPARE, RAW_ERASE_BLOCK = RAW_PAGE * NAND_PAGES_PER_BLOCK };

/* main.c: ends the program unless `is_done`, with errno's text on standard error. */
void require(bool is_done, const char *what);

/* image.c: the content. It is put back a chunk at a time, which is a block or an erase block. What
 * was never written, or was erased, reads as zeros. */
typedef struct {
    int64_t offset, size;
    int64_t source; /* where in the log its bytes are, or -1 for an erased chunk */
} Piece;

typedef void ChunkWriter(int64_t number, const char *present, const char *wanted);

void image_create(int64_t chunks, bool is_nand);
int64_t image_size(void);
void image_read(void *into, int64_t size, int64_t offset);
void image_write(const char *data, int64_t size, int64_t offset);
/* Whether nandsim has written that page since its block was erased. */
bool image_is_programmed(int64_t erase_block, int page);
/* For writes to SERVED_FILE that do not come from the device. */
void image_write_behind_device(int served, const char *data, int64_t size, int64_t offset);
void image_flush(void);
int64_t image_flushes(void);
/* What it now holds is what `image_restore` starts from. */
void image_freeze(void);
/* Empties the index, and logs until the next `image_restore`. */
void image_record(void);
int64_t image_index_size(void);
/* The pieces are in the order of their chunks. `write` gets each chunk that must change. */
void image_restore(const Piece *pieces, size_t count, ChunkWriter *write);

/* server.c: mounts SERVED_FILE, and serves it from a child process. */
void server_start(void);

/* What differs between the two kinds of storage. */
typedef struct {
    /* Returns what to mount, or NULL with errno set. */
    const char *(*attach)(void);
    /* False while a file system still holds it. */
    bool (*detach)(void);
    ChunkWriter *write_chunk;
    /* Writes what that has held back. It may be NULL. */
    void (*finish_writing)(void);
} Device;

/* loop.c. `format` is a file of the new file system's blocks, each after its 64-bit number. */
const Device *loop_open(int64_t blocks, const char *format);
/* nand.c. `module` is the file of nandsim, and `chip` the second of its id bytes. */
const Device *nand_open(int64_t erase_blocks, const char *module, int chip);

/* main.c */
void load_module(const char *path, const char *parameters);

/* The disk's content, its state when it was frozen, and the log of writes. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "disk.h"

enum { HEAD_SIZE = 8 }; /* bytes of each piece that the index shows */

/* The server and the commands share it. A command changes it only while nothing is mounted. */
typedef struct {
    bool is_frozen, is_recording;
    bool is_behind_device;
    uint64_t programmed[MOST_ERASE_BLOCKS]; /* a bit for each page */
    int64_t flushes;
    int64_t logged; /* bytes */
    struct {
        bool is_saved; /* the file `frozen` has it */
        bool is_dirty; /* it may differ from that */
    } chunks[];
} Shared;

static struct {
    int present, frozen, log, index;
    int64_t chunks, chunk_size;
    bool is_nand;
    Shared *shared;
} image;

static int create(const char *name, int flags, int64_t size) {
    int fd = open(name, O_RDWR | O_CREAT | O_TRUNC | flags, 0600);
    require(fd >= 0 && !ftruncate(fd, size), name);
    return fd;
}

static void read_at(int fd, void *into, int64_t size, int64_t offset) {
    require(pread(fd, into, size, offset) == size, "cannot read the disk's files");
}

static void write_at(int fd, const void *data, int64_t size, int64_t offset) {
    require(pwrite(fd, data, size, offset) == size, "cannot write the disk's files");
}

void image_create(int64_t chunks, bool is_nand) {
    image.chunks = chunks;
    image.is_nand = is_nand;
    image.chunk_size = is_nand ? RAW_ERASE_BLOCK : BLOCK;
    image.present = create("present", 0, image_size());
    image.frozen = create("frozen", 0, image_size());
    image.log = create("log", 0, 0);
    image.index = create(INDEX_FILE, O_APPEND, 0);
    size_t size = sizeof(Shared) + chunks * sizeof *image.shared->chunks;
    image.shared = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(image.shared != MAP_FAILED, "cannot map the disk's table");
}

int64_t image_size(void) { return image.chunks * image.chunk_size; }
int64_t image_flushes(void) { return image.shared->flushes; }
void image_freeze(void) { image.shared->is_frozen = true; }

void image_read(void *into, int64_t size, int64_t offset) {
    read_at(image.present, into, size, offset);
}

static void before_change(int64_t chunk) {
    static char content[RAW_ERASE_BLOCK];
    if (!image.shared->is_frozen || image.shared->is_behind_device) return;
    image.shared->chunks[chunk].is_dirty = true;
    if (image.shared->chunks[chunk].is_saved) return;
    image_read(content, image.chunk_size, chunk * image.chunk_size);
    write_at(image.frozen, content, image.chunk_size, chunk * image.chunk_size);
    image.shared->chunks[chunk].is_saved = true;
}

static void erase(int64_t chunk) {
    image.shared->programmed[chunk] = 0;
    before_change(chunk);
    int mode = FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE;
    require(!fallocate(image.present, mode, chunk * image.chunk_size, image.chunk_size),
            "cannot erase a block");
}

/* It only tells the host which writes are likely to be copies of others. */
static uint32_t hash_of(const char *data, int64_t size) {
    uint32_t hash = 2166136261u, word;
    for (int64_t at = 0; at + (int64_t)sizeof word <= size; at += sizeof word) {
        memcpy(&word, data + at, sizeof word);
        hash = (hash ^ word) * 16777619u;
        hash ^= hash >> 16;
    }
    return hash;
}

/* Every line has the same length, so the size of the index tells how many there are. */
static void add_to_index(Piece piece, int64_t tear, const char *data) {
    char line[80];
    int size = sprintf(line, "%010" PRIx64 " %04" PRIx64 " %010" PRIx64 " %04" PRIx64 " ",
                       piece.offset, piece.size, piece.source, tear);
    size += sprintf(line + size, "%08" PRIx32 " ", hash_of(data, piece.size));
    for (int i = 0; i < HEAD_SIZE; i++)
        size += sprintf(line + size, "%02x", i < piece.size ? (uint8_t)data[i] : 0);
    line[size++] = '\n';
    require(write(image.index, line, size) == size, "cannot write the disk's index");
}

/* How many of its bytes hold half of the sectors that it changes. -1 if it changes none, and 0 if
 * it changes one, since a sector is written whole. */
static int64_t find_tear(const char *data, int64_t size, int64_t offset) {
    char before[BLOCK];
    int64_t changed[BLOCK / SECTOR];
    int count = 0;
    image_read(before, size, offset);
    for (int64_t at = 0; at + SECTOR <= size; at += SECTOR)
        if (memcmp(before + at, data + at, SECTOR)) changed[count++] = at;
    if (count < 2) return count - 1;
    return changed[count / 2];
}

static void log_piece(const char *data, int64_t size, int64_t offset) {
    int64_t tear = image.is_nand ? 0 : find_tear(data, size, offset);
    if (tear < 0) return;
    write_at(image.log, data, size, image.shared->logged);
    add_to_index((Piece){offset, size, image.shared->logged}, tear, data);
    image.shared->logged += size;
}

/* nandsim does not tell its file of an erasure. UBI writes a block's first page straight after each
 * one, and at no other time. */
static void note_program(int64_t erase_block, int64_t within) {
    if (!within) erase(erase_block);
    image.shared->programmed[erase_block] |= UINT64_C(1) << within / RAW_PAGE;
}

bool image_is_programmed(int64_t erase_block, int page) {
    return image.shared->programmed[erase_block] >> page & 1;
}

/* It goes through the served file, which keeps the kernel's cache of that right. */
void image_write_behind_device(int served, const char *data, int64_t size, int64_t offset) {
    image.shared->is_behind_device = true;
    write_at(served, data, size, offset);
    image.shared->is_behind_device = false;
}

void image_write(const char *data, int64_t size, int64_t offset) {
    while (size) {
        int64_t chunk = offset / image.chunk_size, within = offset % image.chunk_size;
        int64_t part = size < image.chunk_size - within ? size : image.chunk_size - within;
        if (image.is_nand && !image.shared->is_behind_device) note_program(chunk, within);
        before_change(chunk);
        if (image.shared->is_recording) log_piece(data, part, offset);
        write_at(image.present, data, part, offset);
        data += part;
        offset += part;
        size -= part;
    }
}

void image_flush(void) {
    image.shared->flushes++;
    if (image.shared->is_recording) add_to_index((Piece){0}, 0, NULL);
}

void image_record(void) {
    require(!ftruncate(image.index, 0), "cannot empty the disk's index");
    image.shared->is_recording = true;
}

int64_t image_index_size(void) {
    struct stat status;
    require(!fstat(image.index, &status), "cannot measure the disk's index");
    return status.st_size;
}

static void apply(const Piece *piece, char *chunk) {
    char *place = chunk + piece->offset % image.chunk_size;
    if (piece->source < 0)
        memset(place, 0, piece->size);
    else
        read_at(image.log, place, piece->size, piece->source);
}

void image_restore(const Piece *pieces, size_t count, ChunkWriter *write_chunk) {
    static char present[RAW_ERASE_BLOCK], wanted[RAW_ERASE_BLOCK];
    const Piece *next = pieces, *end = pieces + count;
    image.shared->is_recording = false;
    for (const Piece *piece = pieces; piece < end; piece++)
        before_change(piece->offset / image.chunk_size);
    for (int64_t chunk = 0; chunk < image.chunks; chunk++) {
        if (!image.shared->chunks[chunk].is_dirty) continue;
        const Piece *first = next;
        int64_t offset = chunk * image.chunk_size;
        read_at(image.frozen, wanted, image.chunk_size, offset);
        while (next < end && next->offset < offset + image.chunk_size) apply(next++, wanted);
        image_read(present, image.chunk_size, offset);
        if (memcmp(present, wanted, image.chunk_size)) write_chunk(chunk, present, wanted);
        image.shared->chunks[chunk].is_dirty = next != first;
    }
}

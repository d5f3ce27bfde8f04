#include "snapshot.h"

#include <stdio.h>

#include "events.h"
#include "procfs.h"

/* All in bytes. The top of a stack is taken whole. Below that, a large local array would fill the
 * link with data, so only the surroundings of return addresses are taken. */
enum {
    CHUNK = 32 * KIB,
    WHOLE_STACK = 64 * KIB,
    SEARCHED_STACK = 8 * KIB * KIB,
    MOST_PICKED = 64 * KIB,
    AROUND_RETURN_ADDRESS = 256, /* on each side, which covers the registers saved with it */
    RED_ZONE = 128,              /* which x86-64 code may use below its stack pointer */
    FILE_HEAD = KIB,             /* holds an ELF file's build id */
    LARGEST_KERNEL_CODE = 64 * KIB,
};

typedef struct {
    uint64_t start, end;
} Range;

static Buffer *begin_event(const char *name) {
    static Buffer words;
    words.size = 0;
    put_text(&words, name);
    return &words;
}

static void end_event(Buffer *snapshot, const Buffer *words) {
    put_bytes(snapshot, words->data, words->size);
}

static void add_piece(Buffer *snapshot, uint64_t address, const void *data, size_t size) {
    Buffer *words = begin_event("memory");
    put_number(words, address);
    put_bytes(words, data, size);
    end_event(snapshot, words);
}

size_t snapshot_add_memory(Buffer *snapshot, pid_t tid, uint64_t address, size_t size) {
    static char chunk[CHUNK];
    size_t done = 0;
    while (done < size) {
        size_t count = read_memory(tid, address + done, chunk, smaller(size - done, CHUNK));
        if (!count) break;
        add_piece(snapshot, address + done, chunk, count);
        done += count;
    }
    return done;
}

static bool is_code(const Mapping *mapping) { return mapping->access[2] == 'x'; }

static bool have_same_file(const Mapping *one, const Mapping *other) {
    return one->inode == other->inode && one->major == other->major && one->minor == other->minor;
}

/* The head of each program and library, by which the host knows its copy to be the same, and the
 * kernel's own code, such as the vDSO. No file of data is read, since a fault's evidence may rest
 * on which of its pages were touched. */
static void add_code(Buffer *snapshot, pid_t tid) {
    Mapping mapping, head = {0};
    for (const char *next = mappings_read(tid); mappings_next(&next, &mapping);) {
        size_t size = mapping.end - mapping.start;
        if (mapping.inode && !mapping.offset) head = mapping;
        if (!is_code(&mapping)) continue;
        if (head.inode && have_same_file(&head, &mapping)) {
            snapshot_add_memory(snapshot, tid, head.start, FILE_HEAD);
            head.inode = 0;
        } else if (starts_with(mapping.name.data, "[v") || starts_with(mapping.name.data, "[sig")) {
            snapshot_add_memory(snapshot, tid, mapping.start, smaller(size, LARGEST_KERNEL_CODE));
        }
    }
}

void snapshot_add_process(Buffer *snapshot, const char *purpose, pid_t process, pid_t tid) {
    static Buffer auxv;
    Buffer *words = begin_event("snapshot");
    put_text(words, purpose);
    put_number(words, process);
    put_text(words, mappings_read(tid));
    read_file(&auxv, "/proc/%d/auxv", tid);
    put_bytes(words, auxv.data, auxv.size);
    end_event(snapshot, words);
    add_code(snapshot, tid);
}

void snapshot_add_thread(Buffer *snapshot, pid_t tid, const Activity *activity,
                         const RegisterSet *registers, const RegisterSet *float_registers) {
    static Buffer name;
    read_file(&name, "/proc/%d/comm", tid);
    Buffer *words = begin_event("thread");
    put_number(words, tid);
    put_bytes(words, name.data, name.size ? name.size - 1 : 0); /* less its line feed */
    put_text(words, activity->state);
    put_text(words, activity->call);
    put_text(words, activity->descriptor);
    put_bytes(words, registers->bytes, registers->size);
    put_bytes(words, float_registers->bytes, float_registers->size);
    end_event(snapshot, words);
}

/* Lists the process's code, and returns what is in use of the stack. After an overflow, the stack
 * pointer is below the stack's mapping. */
static Range survey(pid_t tid, uint64_t stack_pointer, Buffer *code) {
    Range stack = {0};
    Mapping mapping;
    code->size = 0;
    for (const char *next = mappings_read(tid); mappings_next(&next, &mapping);) {
        if (is_code(&mapping)) buffer_add(code, &(Range){mapping.start, mapping.end}, sizeof stack);
        bool is_near = mapping.start <= stack_pointer + SEARCHED_STACK;
        if (stack.end || mapping.end <= stack_pointer || !is_near || !mapping_is_writable(&mapping))
            continue;
        uint64_t top = (stack_pointer - RED_ZONE) / sizeof(uintptr_t) * sizeof(uintptr_t);
        stack = (Range){top > mapping.start ? top : mapping.start, mapping.end};
    }
    return stack;
}

static bool is_among(uint64_t word, const Buffer *code) {
    const Range *ranges = (const Range *)code->data;
    size_t count = code->size / sizeof *ranges;
    uint64_t address = word & ((UINT64_C(1) << 48) - 1); /* above that it may be signed */
    for (size_t i = 0; i < count && ranges[i].start <= address; i++)
        if (address < ranges[i].end) return true;
    return false;
}

static void add_around_calls(Buffer *snapshot, pid_t tid, Range stack, const Buffer *code,
                             size_t word_size) {
    static _Alignas(uint64_t) char words[CHUNK];
    uint64_t taken_to = stack.start;
    size_t picked = 0, size;
    for (uint64_t at = stack.start; at < stack.end && picked < MOST_PICKED; at += size) {
        size = read_memory(tid, at, words, smaller(stack.end - at, sizeof words));
        if (!size) return;
        for (size_t i = 0; i < size / word_size && picked < MOST_PICKED; i++) {
            if (!is_among(word_at(words, i, word_size), code)) continue;
            uint64_t place = at + i * word_size;
            uint64_t start = larger(place - AROUND_RETURN_ADDRESS, taken_to);
            taken_to = smaller(place + AROUND_RETURN_ADDRESS, stack.end);
            picked += snapshot_add_memory(snapshot, tid, start, taken_to - start);
        }
    }
}

void snapshot_add_stack(Buffer *snapshot, pid_t tid, const RegisterSet *registers) {
    static Buffer code;
    Registers decoded = registers_decode(registers);
    if (!decoded.word_size) return;
    Range stack = survey(tid, decoded.stack_pointer, &code);
    size_t size = smaller(stack.end - stack.start, SEARCHED_STACK);
    size_t whole = snapshot_add_memory(snapshot, tid, stack.start, smaller(size, WHOLE_STACK));
    Range rest = {stack.start + whole, stack.start + size};
    add_around_calls(snapshot, tid, rest, &code, decoded.word_size);
}

void snapshot_send(Buffer *snapshot) {
    for (Words events = words_of(snapshot); events.size;) {
        Words words = take_word(&events);
        Buffer *fields = event(take_text(&words));
        buffer_add(fields, words.data, words.size);
    }
    snapshot->size = 0;
}

void snapshot_report_limit(const char *problem) { put_text(event("snapshot-limit"), problem); }

#include "perf_records.h"

#include "events.h"

enum { MOST_PLACES = 8192, SLOTS = 2 * MOST_PLACES };
enum { CHUNK = 64, KNOWN_CHUNKS = 2048 };
/* Stacks may take half of the budget. Each time that they have taken a part, they thin by half. */
enum { STACK_PARTS = 8 };

/* Where samples fell. _probe/sampling.py reads a list of these. */
typedef struct {
    uint64_t address; /* in user code */
    uint32_t process;
    uint16_t user_count, kernel_count;
} Place;

/* A piece of a stack, at a multiple of its size. The host reads these too. */
typedef struct {
    uint64_t address;
    char data[CHUNK];
} Chunk;

static struct {
    Sampling sampling;
    bool are_wanted;
    int64_t budget, sent, sent_of_stacks; /* bytes */
    int64_t stride, stacks_seen, thinnings;
    int64_t births, lost, throttles;
    size_t place_count;
    Place places[MOST_PLACES];
    uint16_t slots[SLOTS];     /* a hash table of 1 + an index in `places` */
    Chunk known[KNOWN_CHUNKS]; /* as the host has them. Outer frames seldom change */
} records;

void perf_records_begin(const Sampling *sampling, int64_t stride, int64_t budget) {
    records.sampling = *sampling;
    records.stride = larger(stride, 1);
    records.budget = budget;
}

void perf_records_want_samples(void) { records.are_wanted = true; }
int64_t perf_records_births(void) { return records.births; }
static bool is_over_budget(void) { return records.sent > records.budget; }

static void send_places(void) {
    if (!records.place_count) return;
    Buffer *words = event("sampled-places");
    put_bytes(words, records.places, records.place_count * sizeof(Place));
    records.sent += words->size;
    records.place_count = 0;
    memset(records.slots, 0, sizeof records.slots);
}

static Place *find_place(uint32_t process, uint64_t address) {
    size_t slot = ((uint32_t)address + process * 977) * 2654435761u >> 16;
    for (; records.slots[slot % SLOTS]; slot++) {
        Place *place = &records.places[records.slots[slot % SLOTS] - 1];
        if (place->address == address && place->process == process) return place;
    }
    records.places[records.place_count++] = (Place){.address = address, .process = process};
    records.slots[slot % SLOTS] = records.place_count;
    return &records.places[records.place_count - 1];
}

static bool is_in_kernel(const SampleHead *sample) {
    return (sample->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
}

/* An older arm64 kernel gives a 32-bit program's counter only as the sample's address. */
static uint64_t user_address(const SampleHead *sample, uint64_t from_registers) {
    return is_in_kernel(sample) ? from_registers : sample->address;
}

static void count_sample(const SampleHead *sample) {
    uint64_t address = user_address(sample, *(const uint64_t *)(sample + 1));
    Place *place = find_place(sample->process, address);
    uint16_t *count = is_in_kernel(sample) ? &place->kernel_count : &place->user_count;
    if (++*count == UINT16_MAX || records.place_count == MOST_PLACES) send_places();
}

/* Of a register, among those that a sample has. */
static int index_of(int number) {
    return __builtin_popcountll(records.sampling.registers & ((UINT64_C(1) << number) - 1));
}

/* What lies beyond the two ends of the stack stays as the host has it. */
static void add_changed_chunks(Buffer *chunks, uint64_t start, const char *stack, uint64_t size) {
    for (uint64_t address = start / CHUNK * CHUNK; address < start + size; address += CHUNK) {
        Chunk *known = &records.known[address / CHUNK % KNOWN_CHUNKS];
        uint64_t from = address < start ? start - address : 0;
        uint64_t length = smaller(start + size - address, CHUNK) - from;
        const char *data = stack + (address + from - start);
        if (known->address == address && !memcmp(known->data + from, data, length)) continue;
        known->address = address;
        memcpy(known->data + from, data, length);
        buffer_add(chunks, known, sizeof *known);
    }
}

static void send_stack(const SampleHead *sample) {
    static Buffer chunks;
    if (records.thinnings == STACK_PARTS || records.stacks_seen++ % records.stride) return;
    int count = __builtin_popcountll(records.sampling.registers);
    const uint64_t *registers = (const uint64_t *)(sample + 1);
    /* Then the room for the stack, the stack, and how much of that room it fills. */
    uint64_t room = registers[count];
    const char *stack = (const char *)&registers[count + 1];
    uint64_t size = room ? *(const uint64_t *)(stack + room) : 0;
    chunks.size = 0;
    add_changed_chunks(&chunks, registers[index_of(records.sampling.stack_pointer)], stack, size);

    Buffer *words = event("sampled-stack");
    put_number(words, sample->process);
    put_number(words, user_address(sample, registers[index_of(records.sampling.program_counter)]));
    put_number(words, is_in_kernel(sample));
    put_number(words, records.stride);
    put_bytes(words, &sample->abi, (1 + count) * sizeof *registers); /* and the registers */
    put_number(words, size);
    put_bytes(words, chunks.data, chunks.size);
    records.sent += words->size;
    records.sent_of_stacks += words->size;
    if (records.sent_of_stacks > (records.thinnings + 1) * (records.budget / 2 / STACK_PARTS)) {
        records.thinnings++;
        records.stride *= 2;
    }
}

static void take_sample(const SampleHead *sample) {
    if (!records.are_wanted || !sample->abi) return;
    if (sample->header.size == sizeof *sample + sizeof(uint64_t))
        count_sample(sample);
    else
        send_stack(sample);
}

/* What follows may change the meaning of an address, so the samples so far go first. */
static Buffer *change_event(const char *name, uint32_t process) {
    send_places();
    Buffer *words = event(name);
    put_number(words, process);
    return words;
}

static void take_fork(const void *body) {
    const struct {
        uint32_t process, parent;
    } *fork = body;
    records.births++;
    if (fork->process == fork->parent) return; /* a thread */
    Buffer *words = change_event("sampled-fork", fork->process);
    put_number(words, fork->parent);
    records.sent += words->size;
}

static void take_exec(const void *body) {
    const struct {
        uint32_t process, thread;
        char name[];
    } *exec = body;
    records.births++;
    Buffer *words = change_event("sampled-exec", exec->process);
    put_text(words, exec->name);
    records.sent += words->size;
}

static void take_mapping(const void *body) {
    const struct {
        uint32_t process, thread;
        uint64_t start, size, offset;
        uint64_t device, inode, generation;
        uint32_t protection, flags;
        char path[];
    } *mapping = body;
    Buffer *words = change_event("sampled-mapping", mapping->process);
    put_number(words, mapping->start);
    put_number(words, mapping->size);
    put_number(words, mapping->offset);
    put_text(words, mapping->path);
    records.sent += words->size;
}

void perf_records_take(const struct perf_event_header *record) {
    const void *body = record + 1;
    if (is_over_budget()) return;
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        take_sample((const SampleHead *)record);
        break;
    case PERF_RECORD_FORK:
        take_fork(body);
        break;
    case PERF_RECORD_COMM:
        if (record->misc & PERF_RECORD_MISC_COMM_EXEC) take_exec(body);
        break;
    case PERF_RECORD_MMAP2:
        take_mapping(body);
        break;
    case PERF_RECORD_LOST: /* an id, and then the count */
        if (records.are_wanted) records.lost += ((const uint64_t *)body)[1];
        break;
    case PERF_RECORD_THROTTLE:
        records.throttles += records.are_wanted;
        break;
    }
}

void perf_records_end(bool was_ring_full) {
    bool is_cut_short = was_ring_full || is_over_budget();
    send_places();
    Buffer *words = event("sampled");
    put_number(words, perf_rings_see_kernel());
    put_number(words, records.lost);
    put_number(words, records.throttles);
    put_number(words, records.sent);
    put_number(words, is_cut_short);
}

#include "perf_rings.h"

#include <errno.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_CPUS = 1024, ANY_CPU = -1 };
/* Bytes. A user other than root may lock 516 KiB for each CPU, unless the system says otherwise. */
enum { LARGEST_RING = 1 << 20, SMALLEST_RING = 32 << 10, STACKS_IN_A_RING = 32 };
enum { LEAST_ROOM = 128 }; /* bytes, for the smallest sample and a count of those lost before it */
enum { PERIOD_SPREAD = 20, STACK_PERIOD_SPREAD = 100 }; /* percent, from least to most */

/* One CPU's. */
typedef struct {
    int fd, stack_fd;
    struct perf_event_mmap_page *page; /* the data follow it */
    unsigned long head, tail;
} Ring;

static struct {
    Sampling sampling;
    bool sees_kernel;
    int poll_fd;
    size_t page_size, size; /* the second is of each ring's data */
    int count;
    Ring rings[MOST_CPUS];
} perf = {.poll_fd = -1};

bool perf_rings_see_kernel(void) { return perf.sees_kernel; }
int perf_rings_fd(void) { return perf.poll_fd; }

static struct perf_event_attr idle_timer(void) {
    return (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .size = PERF_ATTR_SIZE_VER3,
        .disabled = true,
        .exclude_kernel = !perf.sees_kernel,
    };
}

/* It stays off in the supervisor. Each child has a copy, which its exec turns on. */
static struct perf_event_attr inherited_timer(int64_t period, uint64_t registers) {
    struct perf_event_attr timer = idle_timer();
    timer.inherit = timer.enable_on_exec = timer.sample_id_all = true;
    timer.sample_period = period;
    timer.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER;
    timer.sample_regs_user = registers;
    return timer;
}

static int open_event(struct perf_event_attr attributes, int cpu) {
    return syscall(SYS_perf_event_open, &attributes, 0, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static bool open_ring(Ring *ring, int cpu) {
    const Sampling *sampling = &perf.sampling;
    struct perf_event_attr timer =
        inherited_timer(sampling->period, UINT64_C(1) << sampling->program_counter);
    timer.mmap = timer.mmap2 = timer.comm = timer.comm_exec = timer.task = timer.watermark = true;
    timer.wakeup_watermark = perf.size / 4;
    ring->fd = open_event(timer, cpu);
    if (ring->fd < 0) return false;
    void *page =
        mmap(NULL, perf.page_size + perf.size, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
    if (page == MAP_FAILED) {
        if (errno == EPERM) errno = ENOMEM; /* it may not lock so much */
        return false;
    }
    ring->page = page;
    if (epoll_ctl(perf.poll_fd, EPOLL_CTL_ADD, ring->fd, &(struct epoll_event){.events = EPOLLIN}))
        return false;
    if (!sampling->stack_period) return true;
    timer = inherited_timer(sampling->stack_period, sampling->registers);
    timer.sample_type |= PERF_SAMPLE_STACK_USER;
    timer.sample_stack_user = smaller(sampling->stack_size, perf.size / STACKS_IN_A_RING);
    ring->stack_fd = open_event(timer, cpu);
    return ring->stack_fd >= 0 && !ioctl(ring->stack_fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd);
}

static void close_ring(Ring *ring) {
    if (ring->page) munmap(ring->page, perf.page_size + perf.size);
    close_fd(&ring->stack_fd);
    close_fd(&ring->fd);
}

void perf_rings_close(void) {
    while (perf.count) close_ring(&perf.rings[--perf.count]);
    close_fd(&perf.poll_fd);
}

/* A virtual machine may leave room for hundreds of CPUs that it does not have. */
static bool is_absent(int cpu) {
    char path[64];
    snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%d", cpu);
    return !access("/sys/devices/system/cpu/cpu0", F_OK) && access(path, F_OK);
}

static int open_rings(void) {
    perf.poll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (perf.poll_fd < 0) return errno;
    for (int cpu = 0; cpu < MOST_CPUS && !is_absent(cpu); cpu++) {
        Ring *ring = &perf.rings[perf.count];
        *ring = (Ring){.fd = -1, .stack_fd = -1};
        if (open_ring(ring, cpu)) {
            perf.count++;
            continue;
        }
        int error = errno;
        close_ring(ring);
        if (error == EINVAL && perf.count) break; /* past the last CPU */
        if (error != ENODEV) return error;        /* or else that one is offline */
    }
    return perf.count ? 0 : ENODEV;
}

int perf_rings_open(const Sampling *sampling) {
    perf.sampling = *sampling;
    perf.page_size = sysconf(_SC_PAGESIZE);
    /* Where a child inherits all of its parent's events, the kernel may swap the two sets as it
     * switches between them, and ours would end with that child. So this one, which stays open, is
     * not inherited. It also shows what we may sample. */
    perf.sees_kernel = true;
    if (open_event(idle_timer(), ANY_CPU) < 0) {
        perf.sees_kernel = false;
        if (open_event(idle_timer(), ANY_CPU) < 0) return errno;
    }
    int error = ENOMEM;
    size_t smallest = larger(SMALLEST_RING, perf.page_size);
    for (perf.size = LARGEST_RING; perf.size >= smallest && error == ENOMEM; perf.size /= 2) {
        error = open_rings();
        if (!error) break;
        perf_rings_close();
    }
    return error;
}

/* Steps of the golden ratio spread the periods evenly, however many rounds there are. */
static void set_period(int fd, int64_t mean, int spread, int64_t round) {
    enum { WHOLE = 1 << 16, GOLDEN_RATIO = 40503 };
    int64_t offset = (round * GOLDEN_RATIO + WHOLE / 2) % WHOLE - WHOLE / 2;
    uint64_t period = mean + mean * spread / 100 * offset / WHOLE;
    if (period) ioctl(fd, PERF_EVENT_IOC_PERIOD, &period);
}

void perf_rings_vary(int64_t round) {
    for (const Ring *ring = perf.rings; ring < perf.rings + perf.count; ring++) {
        set_period(ring->fd, perf.sampling.period, PERIOD_SPREAD, round);
        set_period(ring->stack_fd, perf.sampling.stack_period, STACK_PERIOD_SPREAD, round);
    }
}

/* A record may wrap round the end of its ring, but never within eight bytes. */
static const void *at(const Ring *ring, size_t offset) {
    return (const char *)ring->page + perf.page_size + ((ring->tail + offset) & (perf.size - 1));
}

static uint64_t next_time(const Ring *ring) {
    const struct perf_event_header *header = at(ring, 0);
    bool is_sample = header->type == PERF_RECORD_SAMPLE;
    size_t offset = is_sample ? offsetof(SampleHead, time) : header->size - sizeof(uint64_t);
    return *(const uint64_t *)at(ring, offset);
}

static Ring *earliest_ring(void) {
    Ring *earliest = NULL;
    for (Ring *ring = perf.rings; ring < perf.rings + perf.count; ring++)
        if (ring->tail != ring->head && (!earliest || next_time(ring) < next_time(earliest)))
            earliest = ring;
    return earliest;
}

static const struct perf_event_header *next_record(const Ring *ring) {
    static uint64_t joined[(UINT16_MAX + 1) / sizeof(uint64_t)];
    const struct perf_event_header *header = at(ring, 0);
    size_t before_end = perf.size - (ring->tail & (perf.size - 1));
    if (header->size <= before_end) return header;
    memcpy(joined, header, before_end);
    memcpy((char *)joined + before_end, at(ring, before_end), header->size - before_end);
    return (const void *)joined;
}

/* A 32-bit kernel counts in the lower halves of data_head and data_tail. */
static unsigned long head_of(const Ring *ring) {
    return __atomic_load_n((unsigned long *)&ring->page->data_head, __ATOMIC_ACQUIRE);
}

bool perf_rings_are_full(void) {
    for (const Ring *ring = perf.rings; ring < perf.rings + perf.count; ring++)
        if (head_of(ring) - ring->tail > perf.size - LEAST_ROOM) return true;
    return false;
}

void perf_rings_drain(void (*take)(const struct perf_event_header *record)) {
    for (Ring *ring = perf.rings; ring < perf.rings + perf.count; ring++)
        ring->head = head_of(ring);
    for (Ring *ring; (ring = earliest_ring());) {
        const struct perf_event_header *record = next_record(ring);
        take(record);
        ring->tail += record->size;
        __atomic_store_n((unsigned long *)&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
    }
}

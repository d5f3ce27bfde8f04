#include "resident.h"

#include <link.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>

enum { SMALLEST_PAGE = 4096, STACK_DEPTH = 24 << 10 };

/* AddressSanitizer would take the gaps between variables for overruns. */
__attribute__((no_sanitize("address"))) static void touch(uintptr_t start, uintptr_t end,
                                                          bool write) {
    for (uintptr_t at = start; at < end; at = (at | (SMALLEST_PAGE - 1)) + 1) {
        volatile uint8_t *byte = (volatile uint8_t *)at;
        uint8_t value = *byte;
        if (write) *byte = value;
    }
}

static int touch_segments(struct dl_phdr_info *program, size_t size, void *unused) {
    (void)size, (void)unused;
    const ElfW(Phdr) *first = program->dlpi_phdr, *last = first + program->dlpi_phnum;
    /* RELRO is the start of the writable data, and has since been made read-only. */
    uintptr_t sealed = 0;
    for (const ElfW(Phdr) *segment = first; segment < last; segment++)
        if (segment->p_type == PT_GNU_RELRO)
            sealed = program->dlpi_addr + segment->p_vaddr + segment->p_memsz;
    for (const ElfW(Phdr) *segment = first; segment < last; segment++) {
        if (segment->p_type != PT_LOAD) continue;
        uintptr_t start = program->dlpi_addr + segment->p_vaddr, end = start + segment->p_memsz;
        touch(start, end, false);
        if (segment->p_flags & PF_W) touch(start > sealed ? start : sealed, end, true);
    }
    return 1; /* the program comes first, and a static one is all there is */
}

Error map_resident(size_t size, void **memory) {
    /* Private and anonymous, since a full tmpfs can turn a touch of shared memory into SIGBUS. */
    *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (*memory == MAP_FAILED) return E_NO_MEMORY;
    /* MAP_POPULATE may give up in silence. A write cannot. */
    for (size_t at = 0; at < size; at += SMALLEST_PAGE) ((volatile uint8_t *)*memory)[at] = 0;
    return OK;
}

void make_resident(void) {
    uint8_t stack[STACK_DEPTH];
    for (size_t at = 0; at < sizeof stack; at += SMALLEST_PAGE / 2) stack[at] = 0;
    /* Even if the array were volatile, only the bytes in use would be kept. */
    __asm__ volatile("" : : "r"(stack) : "memory");
    dl_iterate_phdr(touch_segments, NULL);
}

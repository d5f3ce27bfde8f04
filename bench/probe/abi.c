#include "abi.h"

#include "architecture.h"
#include "events.h"
#include "step.h"
#include "tree.h"

/* Its auxiliary vector is pairs of its own words: a small type, and a value. Read with 64-bit
 * words, a vector of 32-bit ones has values in the upper halves of its types. Returns 0 if there is
 * none. */
static size_t word_size_of(pid_t tid) {
    static Buffer vector;
    if (!read_file(&vector, "/proc/%d/auxv", tid)) return 0;
    size_t word_size = 0;
    for (size_t i = 0; i < vector.size / sizeof(uint64_t); i += 2) {
        uint64_t type = word_at(vector.data, i, sizeof type);
        if (type > UINT32_MAX) return sizeof(uint32_t);
        if (type) word_size = sizeof(uint64_t);
    }
    return word_size;
}

Abi abi_of(pid_t tid) {
    size_t word_size = word_size_of(tid);
    if (!word_size || word_size == sizeof(long)) return ABI_NATIVE;
#if defined(ARCH_RUNS_AARCH32)
    return ABI_AARCH32;
#else
    return ABI_FOREIGN;
#endif
}

Error abi_why_foreign(void) {
    if (sizeof(long) == sizeof(uint32_t))
        return "the subject ran a 64-bit program, which the bench's 32-bit probe cannot follow;"
               " set the board's `arch` to aarch64 in the lab file";
    return "the subject ran 32-bit code, whose system calls the bench cannot follow under this"
           " 64-bit kernel; build it for 64 bits";
}

/* Where the kernel cannot run an ARMv7 program, binfmt_misc may hand it to an emulator. */
static Error require_aarch32(Words *arguments) {
    (void)arguments;
    if (abi_of(tree_root()) == ABI_AARCH32) return NULL;
    return unable("only an emulator runs it, through binfmt_misc");
}
STEP("require-aarch32", require_aarch32, "");

#include "kernel.h"

#if defined(__arm__) && defined(__linux__)
#include <sys/auxv.h>

enum { HAS_NEON = 1 << 12 };

const Kernels *kernels_choose(void) {
    return getauxval(AT_HWCAP) & HAS_NEON ? &kernels_neon : &kernels_plain;
}
#elif defined(__aarch64__)
const Kernels *kernels_choose(void) { return &kernels_neon; }
#else
const Kernels *kernels_choose(void) { return &kernels_plain; }
#endif

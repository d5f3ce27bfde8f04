#include "kernel.h"

#if defined(__x86_64__)
#include <cpuid.h>

static bool has_avx2(void) {
    unsigned a, b, c, d;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !(c & bit_OSXSAVE)) return false;
    __asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    bool system_saves_registers = (a & 6) == 6;
    return system_saves_registers && __get_cpuid_count(7, 0, &a, &b, &c, &d) && b & bit_AVX2;
}

Kernel kernel_choose(void) {
    Kernel kernel = KERNEL_PORTABLE;
    if (has_avx2()) kernel.multiply = multiply_avx2;
    return kernel;
}
#elif defined(__arm__)
#include <sys/auxv.h>

Kernel kernel_choose(void) {
    if (getauxval(AT_HWCAP) & HWCAP_ARM_NEON) return KERNEL_NEON;
    Kernel kernel = KERNEL_PORTABLE;
    kernel.multiply = multiply_dsp;
    return kernel;
}
#else
Kernel kernel_choose(void) { return KERNEL_PORTABLE; }
#endif

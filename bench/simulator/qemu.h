/* The part of QEMU's interface for TCG plugins that we use. No package ships its header.
 *
 * PLUGIN_API is 1 for QEMU 7.2 to 8.2, 2 for 9.0, and 3 for later ones. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))

typedef uint64_t PluginId;
typedef uint32_t AccessInfo;
typedef struct QemuBlock QemuBlock;
typedef struct QemuInstruction QemuInstruction;
typedef struct QemuAddress QemuAddress;

enum { NO_REGISTERS = 0 };
enum { LOADS_AND_STORES = 3 };

typedef void TranslationHook(PluginId id, QemuBlock *block);
typedef void ExecutionHook(unsigned cpu, void *data);
typedef void AccessHook(unsigned cpu, AccessInfo info, uint64_t address, void *data);

void qemu_plugin_register_vcpu_tb_trans_cb(PluginId id, TranslationHook *hook);
/* As soon as it can, QEMU throws away all its translations and our hooks, and then calls this. */
void qemu_plugin_reset(PluginId id, void (*done)(PluginId));
/* QEMU has thrown all its translations away. */
void qemu_plugin_register_flush_cb(PluginId id, void (*hook)(PluginId));
void qemu_plugin_register_vcpu_tb_exec_cb(QemuBlock *block, ExecutionHook *hook, int registers,
                                          void *data);
void qemu_plugin_register_vcpu_insn_exec_cb(QemuInstruction *instruction, ExecutionHook *hook,
                                            int registers, void *data);
/* The hook runs after each access that the instruction makes. */
void qemu_plugin_register_vcpu_mem_cb(QemuInstruction *instruction, AccessHook *hook, int registers,
                                      int directions, void *data);

size_t qemu_plugin_tb_n_insns(const QemuBlock *block);
QemuInstruction *qemu_plugin_tb_get_insn(const QemuBlock *block, size_t index);
uint64_t qemu_plugin_insn_vaddr(const QemuInstruction *instruction);
void *qemu_plugin_insn_haddr(const QemuInstruction *instruction);
size_t qemu_plugin_insn_size(const QemuInstruction *instruction);

bool qemu_plugin_mem_is_store(AccessInfo info);
unsigned qemu_plugin_mem_size_shift(AccessInfo info);
/* Only within an AccessHook, and for the address that it was given. It may be NULL. */
QemuAddress *qemu_plugin_get_hwaddr(AccessInfo info, uint64_t address);
bool qemu_plugin_hwaddr_is_io(const QemuAddress *address);
uint64_t qemu_plugin_hwaddr_phys_addr(const QemuAddress *address);

#if PLUGIN_API < 3
const void *qemu_plugin_insn_data(const QemuInstruction *instruction);
#else
size_t qemu_plugin_insn_data(const QemuInstruction *instruction, void *into, size_t size);
#endif

/* The two or four bytes of an instruction, as a little-endian number. */
static inline uint32_t instruction_bytes(const QemuInstruction *instruction) {
    uint32_t bytes = 0;
    size_t size = qemu_plugin_insn_size(instruction);
    if (size > sizeof bytes) size = sizeof bytes;
#if PLUGIN_API < 3
    memcpy(&bytes, qemu_plugin_insn_data(instruction), size);
#else
    qemu_plugin_insn_data(instruction, &bytes, size);
#endif
    return bytes;
}

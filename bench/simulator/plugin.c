/* The simulator: a TCG plugin that works out how long a board would take over what a guest does.
 *
 * This file takes its options, and passes what QEMU reports to the parts of the model. */
#include <stdlib.h>

#include "block_counts.h"
#include "clock.h"
#include "core.h"
#include "fatal.h"
#include "guest_memory.h"
#include "memory.h"
#include "storage.h"
#include "totals.h"
#include "translation.h"

EXPORTED int qemu_plugin_version = PLUGIN_API;
Totals totals = {.current = &totals.kernel};

static struct {
    char *memory_file, *disks_file;
    bool is_attached;
} guest;
static bool has_crypto;
static PluginId plugin_id;
static bool watches_for_profile;

static void register_hooks(PluginId id);

/* QEMU has no memory yet when it loads a plugin, and the host does not yet know the disks. */
static void attach(void) {
    if (!guest_memory_find(guest.memory_file)) fatal("cannot find the guest's memory");
    storage_find_disks(guest.disks_file);
    guest.is_attached = true;
}

/* Counting needs another hook on each block, which would slow every run. So the first profile has
 * all code translated again. */
static void begin_profile(void) {
    if (!watches_for_profile) qemu_plugin_reset(plugin_id, register_hooks);
    watches_for_profile = true;
    block_counts_begin();
}

static void answer(SimulatorCall *call) {
    if (call->command == SIMULATOR_COUNT_BLOCKS)
        begin_profile();
    else if (call->command == SIMULATOR_LOG_BLOCKS)
        block_counts_end();
    else
        clock_answer(call);
}

static void on_call(unsigned cpu, AccessInfo info, uint64_t address, void *data) {
    (void)cpu, (void)data;
    const QemuAddress *place = qemu_plugin_get_hwaddr(info, address);
    if (!place || qemu_plugin_hwaddr_is_io(place) || address % _Alignof(SimulatorCall)) return;
    if (!guest.is_attached) attach();
    SimulatorCall *call = guest_memory_at(qemu_plugin_hwaddr_phys_addr(place), sizeof *call);
    if (call && call->magic == SIMULATOR_MAGIC) answer(call);
}

static void on_access(unsigned cpu, AccessInfo info, uint64_t address, void *data) {
    (void)cpu, (void)data;
    memory_access(info, address);
}

static bool is_device_store(AccessInfo info, uint64_t address) {
    if (!qemu_plugin_mem_is_store(info)) return false;
    const QemuAddress *place = qemu_plugin_get_hwaddr(info, address);
    return place && qemu_plugin_hwaddr_is_io(place);
}

static void on_kernel_access(unsigned cpu, AccessInfo info, uint64_t address, void *data) {
    on_access(cpu, info, address, data);
    if (address % VIRTIO_REGISTERS == VIRTIO_QUEUE_NOTIFY && is_device_store(info, address))
        storage_serve();
}

static void on_sleep(unsigned cpu, void *data) {
    (void)cpu, (void)data;
    clock_note_sleep();
}

static void on_missing_instruction(unsigned cpu, void *data) {
    (void)cpu, (void)data;
    fatal("met an AES, SHA or PMULL instruction, which this board lacks but QEMU offers. Have the "
          "subject do without, as OPENSSL_armcap=1 does, or simulate a cortex-a53+crypto");
}

static void watch(QemuInstruction *instruction) {
    uint32_t bytes = instruction_bytes(instruction);
    AccessHook *hook = on_access;
    if (qemu_plugin_insn_vaddr(instruction) >= KERNEL_START) {
        hook = on_kernel_access;
        if (bytes == WAIT_FOR_INTERRUPT)
            qemu_plugin_register_vcpu_insn_exec_cb(instruction, on_sleep, NO_REGISTERS, NULL);
    } else if (bytes == CALL_INSTRUCTION) {
        hook = on_call;
    } else if (!has_crypto && needs_crypto(bytes)) {
        qemu_plugin_register_vcpu_insn_exec_cb(instruction, on_missing_instruction, NO_REGISTERS,
                                               NULL);
    }
    qemu_plugin_register_vcpu_mem_cb(instruction, hook, NO_REGISTERS, LOADS_AND_STORES, NULL);
}

static void on_translation(PluginId id, QemuBlock *block) {
    (void)id;
    if (watches_for_profile) block_counts_watch(block);
    core_watch(block);
    memory_watch(block);
    for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); i++)
        watch(qemu_plugin_tb_get_insn(block, i));
}

static void on_flush(PluginId id) {
    (void)id;
    core_forget_blocks();
}

static void register_hooks(PluginId id) {
    qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
    qemu_plugin_register_flush_cb(id, on_flush);
}

typedef struct {
    int count;
    char **words; /* each is NAME=VALUE */
} Options;

static const char *text(Options options, const char *name) {
    size_t length = strlen(name);
    for (int i = 0; i < options.count; i++)
        if (!strncmp(options.words[i], name, length) && options.words[i][length] == '=')
            return options.words[i] + length + 1;
    fatal("lacks an option");
}

/* Whole numbers only, since QEMU may have taken the host's decimal comma. */
static double number(Options options, const char *name) { return atoll(text(options, name)); }

EXPORTED int qemu_plugin_install(PluginId id, const void *info, int count, char **words) {
    (void)info;
    Options options = {count, words};
    Board board = {
        .clock = number(options, "clock"),
        .l2 = number(options, "l2"),
        .memory_latency = number(options, "memory_latency_ps") / 1e12,
        .memory_read = number(options, "memory_read"),
        .memory_write = number(options, "memory_write"),
    };
    memory_set_up(&board);
    storage_set_up(&(Storage){
        .read = number(options, "storage_read"),
        .write = number(options, "storage_write"),
        .request = number(options, "storage_request_ps") / 1e12,
        .write_request = number(options, "storage_write_request_ps") / 1e12,
    });
    if (!clock_set_up(board.clock, text(options, "stamps"))) fatal("cannot open its log");
    if (!block_counts_set_up(text(options, "blocks"))) fatal("cannot open its log");
    has_crypto = number(options, "crypto");
    guest.memory_file = strdup(text(options, "memory"));
    guest.disks_file = strdup(text(options, "disks"));
    plugin_id = id;
    register_hooks(id);
    return 0;
}

/* Simulated NAND flash, with one UBI volume that fills it. */
#include <fcntl.h>
#include <mtd/mtd-user.h>
#include <mtd/ubi-user.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "disk.h"

#define VOLUME "data"
#define PARTITION "NAND simulator partition 0"
enum { ERASE_BLOCK = NAND_PAGE * NAND_PAGES_PER_BLOCK, HEADER_PAGES = 2 };

static struct {
    int number; /* of the MTD device */
    int mtd, control;
    bool is_attached;
} nand;

static const char *attach(void) {
    /* With a page for each header, no page is written twice. */
    struct ubi_attach_req request = {.mtd_num = nand.number, .vid_hdr_offset = NAND_PAGE};
    nand.is_attached = !ioctl(nand.control, UBI_IOCATT, &request);
    return nand.is_attached ? "ubi0:" VOLUME : NULL;
}

static bool detach(void) {
    if (nand.is_attached) nand.is_attached = ioctl(nand.control, UBI_IOCDET, &(int32_t){0});
    return !nand.is_attached;
}

/* The spare area of a page that has been written is never all zeros. */
static bool is_erased(const char *page) {
    static const char zeros[NAND_SPARE];
    return !memcmp(page + NAND_PAGE, zeros, NAND_SPARE);
}

static bool needs_erasing(const char *present, const char *wanted) {
    for (int at = 0; at < RAW_ERASE_BLOCK; at += RAW_PAGE)
        if (!is_erased(present + at) && memcmp(present + at, wanted + at, RAW_PAGE)) return true;
    return false;
}

/* It goes through the MTD device, since nandsim keeps its own list of the pages that are erased. */
static void write_erase_block(int64_t number, const char *present, const char *wanted) {
    struct erase_info_user64 block = {number * ERASE_BLOCK, ERASE_BLOCK};
    bool erases = needs_erasing(present, wanted);
    if (erases) {
        require(!ioctl(nand.mtd, MEMERASE64, &block), "cannot erase the flash");
        image_erase(number);
    }
    for (int page = 0; page < NAND_PAGES_PER_BLOCK; page++) {
        int at = page * RAW_PAGE;
        if (is_erased(wanted + at) || (!erases && !is_erased(present + at))) continue;
        ssize_t size = pwrite(nand.mtd, wanted + at, NAND_PAGE, block.start + page * NAND_PAGE);
        require(size == NAND_PAGE, "cannot write the flash");
    }
}

static void open_partition(void) {
    char line[128];
    FILE *list = fopen("/proc/mtd", "r");
    require(list, "/proc/mtd");
    nand.number = -1;
    while (fgets(line, sizeof line, list))
        if (strstr(line, PARTITION)) sscanf(line, "mtd%d", &nand.number);
    fclose(list);
    sprintf(line, "/dev/mtd%d", nand.number);
    nand.mtd = open(line, O_RDWR);
    require(nand.mtd >= 0, "cannot open the simulated flash");
}

static void make_volume(void) {
    struct ubi_mkvol_req volume = {
        .alignment = 1, .vol_type = UBI_DYNAMIC_VOLUME, .name_len = strlen(VOLUME), .name = VOLUME};
    long long free_blocks = 0;
    require(attach(), "cannot attach the flash to UBI");
    FILE *count = fopen("/sys/class/ubi/ubi0/avail_eraseblocks", "r");
    require(count && fscanf(count, "%lld", &free_blocks) == 1, "cannot measure the flash");
    fclose(count);
    volume.bytes = free_blocks * (ERASE_BLOCK - HEADER_PAGES * NAND_PAGE);
    int ubi = open("/dev/ubi0", O_RDONLY);
    require(ubi >= 0 && !ioctl(ubi, UBI_IOCMKVOL, &volume), "cannot make a UBI volume");
    close(ubi);
    require(detach(), "cannot detach the flash from UBI");
}

const Device *nand_open(int64_t erase_blocks, const char *module, int chip) {
    static const Device device = {attach, detach, write_erase_block};
    char parameters[128];
    image_create(erase_blocks, true);
    server_start();
    sprintf(parameters, "id_bytes=0x20,%#x,0x00,0x15 parts=%d cache_file=" SERVED_FILE, chip,
            (int)erase_blocks);
    load_module(module, parameters);
    open_partition();
    nand.control = open("/dev/ubi_ctrl", O_RDONLY);
    require(nand.control >= 0, "cannot use UBI");
    make_volume();
    return &device;
}

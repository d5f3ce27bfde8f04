/* Simulated NAND flash, with one UBI volume that fills it. */
#include <fcntl.h>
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
    int mtd, control, served;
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

/* nandsim reads a page from its file only if it has programmed it, so such a page may have to be
 * programmed first. That is slow, and the content goes straight to the file. */
static void write_erase_block(int64_t number, const char *present, const char *wanted) {
    static char content[RAW_ERASE_BLOCK];
    int first = NAND_PAGES_PER_BLOCK, end = 0; /* the pages that may differ */
    for (int page = 0; page < NAND_PAGES_PER_BLOCK; page++) {
        int at = page * RAW_PAGE;
        memcpy(content + at, wanted + at, RAW_PAGE);
        if (is_erased(wanted + at)) {
            memset(content + at, 0xff, RAW_PAGE);
        } else if (!image_is_programmed(number, page)) {
            off_t offset = number * ERASE_BLOCK + page * NAND_PAGE;
            require(pwrite(nand.mtd, wanted + at, NAND_PAGE, offset) == NAND_PAGE,
                    "cannot write the flash");
            continue;
        }
        if (!image_is_programmed(number, page) || !memcmp(present + at, content + at, RAW_PAGE))
            continue;
        if (!end) first = page;
        end = page + 1;
    }
    if (!end) return;
    image_write_behind_device(nand.served, content + first * RAW_PAGE, (end - first) * RAW_PAGE,
                              number * RAW_ERASE_BLOCK + first * RAW_PAGE);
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
    static const Device device = {attach, detach, write_erase_block, NULL};
    char parameters[128];
    image_create(erase_blocks, true);
    server_start();
    sprintf(parameters, "id_bytes=0x20,%#x,0x00,0x15 parts=%d cache_file=" SERVED_FILE, chip,
            (int)erase_blocks);
    load_module(module, parameters);
    open_partition();
    nand.control = open("/dev/ubi_ctrl", O_RDONLY);
    nand.served = open(SERVED_FILE, O_RDWR);
    require(nand.control >= 0 && nand.served >= 0, "cannot use UBI");
    make_volume();
    return &device;
}

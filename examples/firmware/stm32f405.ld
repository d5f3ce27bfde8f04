/* The STM32F405RG: 1 MiB of flash, and 128 KiB of SRAM. Its other 64 KiB, the CCM, lie elsewhere
 * and are not used. QEMU has all 192 KiB in one piece, so only this script keeps to the chip. */
MEMORY {
    FLASH (rx) : ORIGIN = 0x08000000, LENGTH = 1024K
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 128K
}

STACK_SIZE = 4K;

ENTRY(reset)

SECTIONS {
    .text : {
        KEEP(*(.vectors))
        *(.text .text.*)
        *(.rodata .rodata.*)
    } > FLASH

    .ARM.exidx : { *(.ARM.exidx .ARM.exidx.*) } > FLASH

    /* First in RAM, so that an overflow faults and cannot overwrite the arena. */
    .stack (NOLOAD) : {
        stack_start = .;
        . += STACK_SIZE;
        stack_end = .;
    } > RAM

    .data : ALIGN(4) {
        data_start = .;
        *(.data .data.*)
        . = ALIGN(4);
        data_end = .;
    } > RAM AT > FLASH
    data_in_flash = LOADADDR(.data);

    .bss (NOLOAD) : {
        bss_start = .;
        *(.bss .bss.* COMMON)
        . = ALIGN(4);
        bss_end = .;
    } > RAM
}

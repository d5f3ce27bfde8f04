# A firmware that runs one pico-cnn model on an STM32F405. See docs/microcontroller.md.
#
#   make BUILD=DIR        links DIR/firmware.elf, from DIR/model.h and the library in DIR
#   make BUILD=DIR run    runs it in QEMU, on standard input and output
BUILD = build
CC = arm-none-eabi-gcc
# For hard float: FLOAT='-mfloat-abi=hard -mfpu=fpv4-sp-d16'
FLOAT = -mfloat-abi=soft
CFLAGS = -std=c11 -O2 -g -Wall -Wextra -Werror
# The second line lets a compiler for Linux serve too. arm-none-eabi-gcc does not need it.
TARGET = -mcpu=cortex-m4 -mthumb $(FLOAT) -ffreestanding -nostdlib -Wl,--gc-sections \
  -fno-pie -fno-stack-protector -static -Wl,--build-id=none,-z,noexecstack
# With -icount, emulated time passes at 1 ns for each instruction.
QEMU = qemu-system-arm -M netduinoplus2 -display none -monitor none -serial none \
  -semihosting -icount shift=0
SOURCES = main.c semihosting.c startup.c string.c

# Always linked again: that takes a moment, and FLOAT or CC may have changed.
.PHONY: firmware run

firmware: $(BUILD)/model.h $(BUILD)/libpico_cnn.a
	$(CC) $(TARGET) $(CFLAGS) -I$(BUILD) -T stm32f405.ld $(SOURCES) $(BUILD)/libpico_cnn.a \
	  -o $(BUILD)/firmware.elf

run: firmware
	$(QEMU) -kernel $(BUILD)/firmware.elf

$(BUILD)/model.h:
	$(error $@ is missing; run `clawtool export cnn MODEL --out $@`)

$(BUILD)/libpico_cnn.a:
	$(error $@ is missing; run `clawtool build --arch cortex-m4 --out $(BUILD)`)

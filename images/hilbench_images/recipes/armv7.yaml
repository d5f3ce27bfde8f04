# The guest behind the qemu-a7 targets and the SoC models.
# Packages are named without versions, since exact ones leave the archive. The manifest records
# what came.
release: bookworm
kernel:
  arch: armhf
  # The other flavour writes the domain register on every entry to the kernel, and QEMU answers with
  # a full TLB flush.
  packages: [linux-image-armmp-lpae]
  # Loaded in this order, each after those that it depends on. ext4 asks for crc32c only when it
  # mounts.
  modules: [virtio_mmio, virtio_console, virtio_blk, virtio_net, crc32c_generic, ext4, loop, dm_mod,
            gpio_mxc, sdhci_esdhc_imx, sunxi_mmc]
  device_trees: [imx6ul-14x14-evk, sun8i-h3-orangepi-pc]
  # For power cuts.
  spare_modules: [fuse, vfat, nls_cp437, nls_ascii, nls_utf8,
                  nandsim, ubi, ubifs, lzo, deflate, zstd]
  others: [5.10, 6.12, minimal]
userland:
  arch: armel                 # soft-float, so that the same image boots on a CPU with no VFP
  packages: [busybox-static, dropbear-bin]
  leave_out: [etc, usr/share, usr/lib/*/gconv, var]
overlay: ../overlay

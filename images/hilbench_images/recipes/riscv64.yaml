# The guest behind qemu-riscv64. Debian has had this architecture since trixie.
release: trixie
kernel:
  arch: riscv64
  packages: [linux-image-riscv64]
  # ext4 asks for crc32c only when it mounts.
  modules: [virtio_mmio, virtio_console, virtio_blk, virtio_net, crc32c_generic, ext4, loop, dm_mod]
  spare_modules: [fuse, vfat, nls_cp437, nls_ascii, nls_utf8,
                  nandsim, ubi, ubifs, lzo, deflate, zstd]
userland:
  arch: riscv64
  packages: [busybox-static]
  leave_out: [etc, usr/share, var]
overlay: ../overlay

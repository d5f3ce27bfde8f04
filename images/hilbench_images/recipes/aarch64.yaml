# The guest behind qemu-a53.
release: bookworm
kernel:
  arch: arm64
  packages: [linux-image-cloud-arm64]
  modules: [virtio_mmio, virtio_console, virtio_blk, virtio_net, loop, dm_mod]
  # For power cuts.
  spare_modules: [fuse, vfat, nls_cp437, nls_ascii, nls_utf8,
                  nandsim, ubi, ubifs, lzo, deflate, zstd]
  others: [5.10, 6.12]
userland:
  arch: arm64
  packages: [busybox-static]
  leave_out: [etc, usr/share, var]
overlay: ../overlay

# The guest behind qemu-a53.
release: bookworm
kernel:
  arch: arm64
  packages: [linux-image-cloud-arm64]
  modules: [virtio_mmio, virtio_console, virtio_blk, virtio_net, loop, dm_mod]
  others: [5.10, 6.12]
userland:
  arch: arm64
  packages: [busybox-static]
  leave_out: [etc, usr/share, var]
overlay: ../overlay

# A lab file that shows each way of reaching a board. docs/boards.md explains each key.
targets:
  gateway-1:
    ssh: {host: gateway-1.lab, user: root, key: keys/lab}
    serial: /dev/ttyUSB0                 # with SSH, only read: for the kernel's log and panics
    power: {on: ./relay 1 on, off: ./relay 1 off}
    allow: [strict-alignment, read-error]
    physical: true
    tags: [nightly, imx6]

  old-camera:
    ssh: {host: camera.lab, user: admin, password_env: CAMERA_PASSWORD, legacy: true, jump: me@gate.lab}
    sudo: true
    workdir: /mnt/sd
    tags: nightly

  no-network:
    serial: {host: console.lab, port: 3001, user: root, password_file: secrets/root}
    timeouts: {boot: 5 min}

  in-the-rack:
    serial: {device: 'rfc2217://console.lab:3002', baud: 115200}

  ai-camera:
    adb: usb:1-2                         # or its serial, or HOST:PORT
    serial: {device: /dev/ttyUSB1, baud: 1500000}
    physical: true

  shared-desk:
    labgrid: {place: desk-3, coordinator: 'coordinator.lab:20408'}

  vendor-image:
    qemu: {machine: mcimx6ul-evk, kernel: vendor/zImage, dtb: vendor/board.dtb, rootfs: vendor/rootfs.ext4}

  # These two need no hardware and no image. docs/simulation.md explains `simulate`.
  small-guest:
    qemu: {ram: 128 MiB, linux: 5.10}

  slow-flash:
    simulate: {like: sim-h3, ram: 128 MiB, storage: {read: 5 MB/s}}

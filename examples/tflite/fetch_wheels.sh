#!/bin/sh
# Usage: fetch_wheels.sh ARCH
# Installs tflite-runtime in the tree build/ARCH, and what writes a .tflite file in build/host.
set -eu

case $1 in
  armv7) platform=manylinux_2_34_armv7l ;;
  aarch64) platform=manylinux_2_34_aarch64 ;;
  x86_64) platform=manylinux2014_x86_64 ;;
  *) echo "there is no tflite-runtime for $1; choose armv7, aarch64 or x86_64" >&2; exit 2 ;;
esac

# A folder keeps a copy of its requirements, so that a second run needs no network.
install_wheels() {
  requirements=$1 folder=$2
  shift 2
  cmp -s "$requirements" "$folder/$requirements" && return
  python3 -m pip install --quiet --disable-pip-version-check --no-deps --only-binary :all: \
    --require-hashes --requirement "$requirements" --upgrade --target "$folder" "$@"
  cp "$requirements" "$folder"
}

install_wheels requirements-target.txt "build/$1/usr/local/lib/python3.11/dist-packages" \
  --platform "$platform" --python-version 3.11
install_wheels requirements-host.txt build/host

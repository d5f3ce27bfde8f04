#!/bin/sh
# A service that keeps its requests in a file, and takes signals. It needs only busybox.
trap 'echo reloaded >&2' HUP
trap 'echo saved > state; exit 3' TERM
echo READY
# Shells differ in whether a signal interrupts `read`, but it always interrupts `wait`.
while [ "$1" = idle ]; do
    sleep 600 &
    wait
done
while read -r line; do
    echo "$line" >> store
    case $line in
    quiet*) ;;
    *) wc -l < store ;;
    esac
done

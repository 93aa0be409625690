#!/bin/busybox sh
# shellcheck shell=dash
# The first process of kernel-guest.sh's machine. It leaves the initramfs, from which pivot_root is refused.
set -e
/bin/busybox --install -s /bin
mkdir -p /dev /proc /disk
mount -t proc proc /proc
mount -t devtmpfs dev /dev
depmod
modprobe -a virtio_pci virtio_blk 9pnet_virtio 9p crc32c_generic ext4 overlay
mount -t ext4 -o noinit_itable /dev/vda /disk
for share in usr etc; do
    mount -t 9p -o ro,trans=virtio,version=9p2000.L,cache=loose,msize=512000 $share /disk/$share
done
mount -o move /dev /disk/dev
mount -o move /proc /disk/proc
exec switch_root /disk /bin/bash /opt/berm/kernel-guest-tests.sh

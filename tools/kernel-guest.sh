#!/usr/bin/env bash
# Boots a packaged kernel in QEMU, and runs end-to-end tests there with cgroup v2 alone.
# The guest has no network, sees this machine's /usr and /etc read-only, and writes only to a disk that is thrown away.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

if (($# < 4)); then
    echo "Usage: $0 PARTS INSTALLED USER_IDS PYTEST_ARGUMENT..." >&2
    echo "PARTS has kernel.deb and busybox. INSTALLED has bin, libexec and tests. The tests run once for each id." >&2
    exit 2
fi
parts=$1 installed=$2 user_ids=$3
shift 3
tools=$(dirname "$(readlink -f "$0")")
scratch=$(mktemp -d /var/tmp/berm-kernel-XXXXXX)
trap 'rm -rf "$scratch"' EXIT

make_initramfs() {
    local folder=$scratch/initramfs
    mkdir "$folder"
    dpkg-deb --fsys-tarfile "$parts/kernel.deb" | tar -x -C "$folder" --transform 's,^\./usr/,./,' --wildcards \
        '*/boot/vmlinuz-*' '*/drivers/virtio/*' '*/virtio_blk.ko*' '*/net/9p/*' '*/fs/9p/*' '*/fs/netfs/*' '*/fs/fscache/*' \
        '*/fs/ext4/*' '*/fs/jbd2/*' '*/mbcache.ko*' '*/crc16.ko*' '*/crc32c_generic.ko*' '*/fs/overlayfs/*'
    mv "$folder"/boot/vmlinuz-* "$scratch/kernel"
    install -D "$parts/busybox" "$folder/bin/busybox"
    install "$tools/kernel-guest-init.sh" "$folder/init"
    (cd "$folder" && find . | bin/busybox cpio -o -H newc -R 0:0 >"$scratch/initramfs.cpio" 2>/dev/null)
}

make_disk() {
    local folder=$scratch/disk name
    mkdir -p "$folder"/{dev,etc,home,opt/berm,proc,root,run,sys,tmp,usr,var/tmp}
    for name in bin sbin lib lib64; do ln -s "usr/$name" "$folder/$name"; done
    cp -r "$installed"/{bin,libexec,tests} "$folder/opt/berm"
    cp "$tools/kernel-guest-tests.sh" "$folder/opt/berm"
    printf '%s\0' "$user_ids" "$@" >"$folder/opt/berm/arguments"
    chmod -R a+rX "$folder"
    chmod 1777 "$folder"/{tmp,var/tmp}
    mke2fs -q -t ext4 -E lazy_itable_init=1,lazy_journal_init=1 -d "$folder" "$scratch/disk.img" 8G >/dev/null
}

make_initramfs
make_disk "$@"
share=security_model=none,readonly=on,multidevs=remap
# Emulated, string instructions are far slower than loops, and a busy host makes the guest's timer look broken.
qemu-system-x86_64 -nodefaults -no-user-config -no-reboot -display none -nic none \
    -sandbox on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny \
    -machine q35,sata=off,smbus=off -accel tcg,thread=single -cpu max,la57=off,erms=off -smp 2 -m 4G \
    -kernel "$scratch/kernel" -initrd "$scratch/initramfs.cpio" \
    -append 'console=ttyS0 loglevel=1 panic=-1 cgroup_no_v1=all tsc=reliable no_timer_check mitigations=off' \
    -serial stdio -serial "file:$scratch/verdict" \
    -drive "if=virtio,format=raw,cache=unsafe,file=$scratch/disk.img" \
    -virtfs "local,path=/usr,mount_tag=usr,$share" -virtfs "local,path=/etc,mount_tag=etc,$share" </dev/null
grep -q passed "$scratch/verdict"

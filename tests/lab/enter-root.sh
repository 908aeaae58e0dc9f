#!/bin/sh
# enter-root.sh ROOT CHECKOUT CACHE COMMAND...: runs in new mount and network namespaces. The tests
# make namespaces of their own, which they cannot do after a mere chroot.
set -eu

root=$1
here=$PWD
mount --make-rprivate /
mount --bind "$root" "$root"
for folder in /dev /proc /sys /tmp "$2" "$3"; do
        mkdir -p "$root$folder"
        case $folder in
        /dev | /proc | /sys) mount --rbind "$folder" "$root$folder" ;;
        *) mount --bind "$folder" "$root$folder" ;;
        esac
done
shift 3

cd "$root"
pivot_root . mnt
export PATH=/usr/sbin:/usr/bin:/sbin:/bin
umount --lazy /mnt
cd "$here"
ip link set lo up
exec "$@"

#!/bin/sh
# Usage: make-image.sh ROOT.TAR
# Makes root.ext4 in the current folder, which holds the compiled lab-agent and still-time.so.
set -eu
umask 022

guest=$(dirname "$0")
units=root/etc/systemd/system

mkdir root
tar -xpf "$1" -C root --numeric-owner --exclude='./dev/*'
mkdir -p root/usr/lib/modules root/var/log/journal

# mmdebstrap copies the first two from this machine. Each node makes its own id at its first boot.
rm -f root/etc/resolv.conf root/etc/hostname root/var/lib/dbus/machine-id
rm -rf root/etc/apt
: >root/etc/machine-id
printf '127.0.0.1 localhost\n::1 localhost\n' >root/etc/hosts

install lab-agent "$guest/dcb" root/usr/local/sbin/
install -m 644 still-time.so root/usr/local/lib/
install -m 644 "$guest"/units/*.service $units/
install -D -m 644 "$guest/units/coldplug.conf" $units/systemd-udev-trigger.service.d/lab.conf
ln -s ../lab-agent.service $units/multi-user.target.wants/
ln -sf /lib/systemd/system/multi-user.target $units/default.target

# Tells terminal.py that the user has left the shell. A reboot does not run this file.
printf '%s\n' "printf '\\033]lab-logout\\007'" >root/root/.bash_logout

# rdmad's rivals stay installed, for a test to start.
find $units -type l \( -lname '*/NetworkManager*' -o -lname '*/systemd-network*' \
        -o -lname '*/irqbalance*' -o -lname '*/lldpad*' \) \
        ! -name '*dispatcher*' -delete
# So do the services of a site.
for service in slurm munge ssh nfs rpcbind nvme nvmf podman lldpd opensm prometheus; do
        find $units/*.wants -type l -name "$service*" -delete
done
rm -f root/etc/rc?.d/S*

# Every process costs a tenth of a second or more under emulation, at each reboot.
for unit in \
        apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_all.timer \
        fstrim.timer systemd-tmpfiles-clean.timer e2scrub_reap.service \
        getty.target getty-static.service cryptsetup.target veritysetup.target \
        integritysetup.target remote-fs.target \
        modprobe@dm_mod.service modprobe@drm.service modprobe@efi_pstore.service \
        modprobe@fuse.service modprobe@loop.service \
        dev-mqueue.mount sys-fs-fuse-connections.mount sys-kernel-tracing.mount \
        proc-sys-fs-binfmt_misc.automount systemd-binfmt.service \
        systemd-ask-password-console.path systemd-ask-password-wall.path \
        systemd-firstboot.service systemd-initctl.socket systemd-journald-audit.socket \
        systemd-journal-catalog-update.service systemd-pstore.service \
        systemd-random-seed.service systemd-remount-fs.service systemd-repart.service \
        systemd-update-utmp.service systemd-update-utmp-runlevel.service; do
        ln -sf /dev/null "$units/$unit"
done

# These would also run at each daemon-reload. The one that stays reads systemd.wants=.
mkdir -p root/etc/systemd/system-generators
for generator in root/lib/systemd/system-generators/*; do
        name=${generator##*/}
        [ "$name" = systemd-debug-generator ] || ln -s /dev/null "$units-generators/$name"
done

mke2fs -q -t ext4 -E lazy_itable_init=0,lazy_journal_init=0,root_owner=0:0 -d root root.ext4 3G

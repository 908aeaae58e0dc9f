#!/bin/sh
# enter.sh FOLDER PROGRAMS: runs as the first process of new namespaces. It hides all that rdmad could
# change, and then becomes the system bus.
set -eu

mount --make-rprivate /
mount -t sysfs -o ro sysfs /sys
mount -o bind,ro /proc/sys /proc/sys
mount -t tmpfs -o mode=755 tmpfs /run
mount -t tmpfs -o mode=755 tmpfs /var/lib

# The programs, where a user who cannot enter the checkout can run them.
mkdir /run/bin /run/dbus /run/rdmad /var/lib/rdmad
mount --bind "$2" /run/bin

mount --bind "$1/etc" /etc
ip link set lo up

exec dbus-daemon --nofork --nopidfile --nosyslog --print-address --config-file "$1/bus.conf"

/* SPDX-License-Identifier: MIT */
#pragma once

#include "rdmactl/cli/daemon.h"
#include "rdmactl/fabric/probe.h"

/* Waits until each selected peer has passed a probe on each shared network. Where no probe can be sent, it
 * is enough that etcd has the peer as up. -ETIME at the deadline, with `error` naming who is missing. */
int peers_wait(const Args *args, Daemon *daemon, const Selection *selection, uint64_t deadline,
               Error *error);

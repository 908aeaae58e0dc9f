/* SPDX-License-Identifier: MIT */
#pragma once

#include <systemd/sd-bus.h>

#include "apply/config-select.h"
#include "apply/job.h"
#include "apply/upkeep.h"
#include "bus/guard.h"
#include "engine/engine.h"
#include "plan/report.h"
#include "publish/etcd-link.h"
#include "publish/events.h"
#include "publish/table-writer.h"

typedef struct Manager {
        sd_event *event;
        sd_bus *bus;
        BusGuard guard;
        Engine *engine;

        Config config; /* the committed one */
        char *skipped; /* why that is not the one in /etc */
        Job job;
        EtcdLink etcd_link;

        /* What is published. The report and the resolver are the engine's, and last until its next
         * observation. */
        const Report *report;
        Resolver resolver;
        json_t *published, *logged;
        uint64_t generation;
        uint64_t host_hash;
        uint64_t host_hashed; /* the observation that this is of */
        sd_event_source *changed_timer;
        uint64_t changed_not_before;
        Upkeep upkeep;
        struct {
                uint64_t daemon_state, host, current, trial, ledger, events;
        } stamps;
        uint64_t ledger_stamped; /* the Ledger.saved that its stamp is of */
        TableWriter writer;
        Events *events;
        int snapshot; /* a sealed copy of the Host, once someone has asked for it */
} Manager;

int manager_new(Manager **ret, Error *error);
void manager_free(Manager *m);
DEFINE_CLEANUP(Manager *, manager_free)

/* Chooses the configuration, observes, and gets on the bus. */
int manager_start(Manager *m, Error *error);

/* NULL says that the file in /etc is the one in force again. */
void manager_set_skipped(Manager *m, const char *why);

/* Sets the engine to work on a configuration. */
void manager_pursue(Manager *m, const Config *config, bool force, Phase phase);

/* The phase for the committed configuration while no job runs. */
Phase manager_resting_phase(const Manager *m);

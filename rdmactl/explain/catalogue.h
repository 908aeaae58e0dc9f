/* SPDX-License-Identifier: MIT */
#pragma once

/* The errors that explain knows, as data. docs/explain.md says how to add one. */

#include "rdmactl/explain/pattern.h"

/* Something that can be behind an error. */
typedef struct Suspect {
        const char *id; /* a finding of doctor's, a family such as "limit.*", or one of our own */
        const char *summary;
        const char *advice;  /* for where no finding has a fix */
        const char *cleared; /* what a clean check shows, where that is worth saying */
        bool two_sided;      /* a clean node does not rule it out: the peer and the switches have a say */
} Suspect;

const Suspect *suspect_find(const char *id);
extern const Suspect suspects[]; /* ends with an empty one */

typedef struct Cause {
        const char *id;
        const char *when; /* the circumstance that points to it */
        bool certain;     /* the message alone proves it */
        bool gpu;         /* it counts only in a log that speaks of GPUs */
} Cause;

/* What an error means with one errno, or with one status of rdma_cm or of the firmware. */
typedef struct Case {
        int code;
        const char *meaning;
        const Cause *causes; /* NULL for those of the fault */
} Case;

typedef enum Standing {
        STANDING_ERROR,
        STANDING_SECOND_HAND, /* the peer's error as it looks from here, so the peer's own line comes first
                               */
        STANDING_ECHO,        /* what follows any error; explained only if there is nothing better */
        STANDING_HARMLESS,    /* never shown */
} Standing;

typedef struct Fault {
        const char *id;
        int number; /* of a completion's status or an rdma_cm event */
        Standing standing;

        Patterns says;       /* each is enough by itself */
        Patterns hints;      /* each counts as a whole line, or in a line that speaks of RDMA */
        Patterns calls;      /* each counts in a line that speaks of a failure */
        const char *unless;  /* the id of a row that cancels this one, anywhere in the log */
        bool announces_dump; /* of a CQE */

        const char *meaning;
        const Cause *causes; /* the likeliest first */
        const Case *cases;
        const char *profile; /* what doctor holds the node against */
} Fault;

/* A row's family decides what else is read from the line. If several rows match, the earliest wins. */
typedef enum Family {
        FAMILY_MESSAGE,
        FAMILY_FIRMWARE,
        FAMILY_COMPLETION,
        FAMILY_CM_EVENT,
        FAMILY_CALL,
        FAMILY_ECHO,
        N_FAMILIES,
} Family;

/* Each ends with an empty row. */
extern const Fault message_faults[], firmware_faults[], completion_faults[], cm_event_faults[],
        call_faults[], echo_faults[];

/* For the codes that a row has no case of its own for. */
extern const Case errno_cases[], firmware_cases[];

/* The ways of giving only a number. The loose ones count in a line that speaks of RDMA. */
extern const Patterns status_forms, loose_status_forms, syndrome_forms, cm_event_forms;

// clang-format off
#define CAUSES(...) ((const Cause[]){ __VA_ARGS__, {} })
#define MAYBE(name) { .id = (name) }
#define WHEN(name, circumstance) { .id = (name), .when = (circumstance) }
#define SURELY(name) { .id = (name), .certain = true }
#define WITH_GPU(name) { .id = (name), .when = "the buffer is in a GPU", .gpu = true }
#define CASES(...) ((const Case[]){ __VA_ARGS__, {} })
// clang-format on

/* SPDX-License-Identifier: MIT */

#include <infiniband/verbs.h>
#include <stdio.h>

#include "base/ascii.h"
#include "rdmactl/explain/recognise.h"

#define ERRNO_MAX 133

const Fault *const catalogue[N_FAMILIES] = {
        [FAMILY_MESSAGE] = message_faults,
        [FAMILY_FIRMWARE] = firmware_faults,
        [FAMILY_COMPLETION] = completion_faults,
        [FAMILY_CM_EVENT] = cm_event_faults,
        [FAMILY_CALL] = call_faults,
        [FAMILY_ECHO] = echo_faults,
};

// clang-format off
static const Patterns rdma_words = PATTERNS(
        "rdma", "ibv", "ib", "verbs", "roce", "infiniband", "mlx5", "mlx4", "rnic", "wc", "cq", "cqe", "qp", "wr",
        "work completion", "work request", "vendor err", "vendor_err", "ucx", "failed for slice", "provider errno");
static const Patterns failure_words = PATTERNS(
        "failed", "fails", "failure", "error", "cannot", "can't", "couldn't", "could not", "unable", "returned null");
static const Patterns success_words = PATTERNS(
        "no error", "without error", "failed 0 times", "calls 0 failed", "passed 0 failed");

static const Patterns errno_forms = PATTERNS("errno #", "errno is #");
static const Patterns result_forms = PATTERNS(
        "error #", "err #", "ret #", "rc #", "returned #", "failed with #", "failed #", "error code #");
static const Patterns cm_status_forms = PATTERNS("status #", "error #", "event status*#");
static const Patterns vendor_forms = PATTERNS(
        "vendor err #", "vendor_err #", "vendor error #", "vend #", "vend_err #", "vendor syndrome #", "syndrom #");

static const Patterns gid_index_forms = PATTERNS(
        "gid index #", "sgid_index #", "local_gid_index #", "nccl_ib_gid_index set by environment to #",
        "sgid of index #", "invalid gid # on", "failed to query gid # on");
static const Patterns device_forms = PATTERNS("dual-port*device @", "on dev @", "ibv_create_ah*on @ failed");
static const Patterns gpu_words = PATTERNS("nccl", "cuda", "gpu", "rocm", "nvshmem", "gdrdma");

static const struct {
        const char *profile;
        Patterns marks;
} programs[] = {
        { "nccl", PATTERNS("nccl warn", "nccl info") },
        { "ucx", PATTERNS("ucx error", "ucx warn", "ucx diag") },
        { "spdk", PATTERNS("nvme_rdma.c", "rdma.c*nvmf_rdma_", "spdk_") },
};

/* The errnos that verbs return. Trying all of libc's texts would find "Success" in prose. */
static const int errnos[] = {
        EPERM, ENOENT, EIO, ENXIO, EAGAIN, ENOMEM, EACCES, EFAULT, EBUSY, ENODEV, EINVAL, ENFILE, EMFILE, ENOSPC,
        ENOSYS, ENODATA, EPROTONOSUPPORT, EOPNOTSUPP, EADDRINUSE, EADDRNOTAVAIL, ENETDOWN, ENETUNREACH, ECONNRESET,
        ETIMEDOUT, ECONNREFUSED, EHOSTUNREACH, EREMOTEIO,
};
// clang-format on

/* What it means that a pattern matches. */
typedef enum Trigger {
        TRIGGER_SAYS,
        TRIGGER_HINTS,
        TRIGGER_CALLS,
        TRIGGER_NUMBER,
        TRIGGER_LOOSE_NUMBER,
        TRIGGER_SYNDROME,
        TRIGGER_GID_INDEX,
        TRIGGER_DEVICE,
        TRIGGER_GPU,
} Trigger;

typedef struct Tag {
        Trigger trigger;
        Family family;
        const Fault *fault;
        size_t rank; /* the lowest wins */
} Tag;

struct Recogniser {
        Arena *arena;
        PatternIndex *index;
        size_t n_tags;
        Patterns errno_words[ELEMENTSOF(errnos)];
};

/* The search through one line. */
typedef struct Search {
        const Recogniser *recogniser;
        const Line *line;
        Clues *clues;
        const Tag *best;
        const Fault *fault;
        const char *start;
} Search;

static const char *lower_case(Arena *arena, const char *s) {
        char *copy = arena_strndup(arena, s, strlen(s));

        for (char *p = copy; *p; p++)
                *p = ascii_lower(*p);
        return copy;
}

static void add(Recogniser *r, Patterns patterns, Trigger trigger, Family family, const Fault *fault) {
        Tag *tag = ARENA_NEW(r->arena, Tag);

        *tag = (Tag){ trigger, family, fault, r->n_tags++ };
        pattern_index_add(r->index, patterns, tag);
}

static void add_family(Recogniser *r, Family family) {
        for (const Fault *fault = catalogue[family]; fault->id; fault++) {
                add(r, fault->says, TRIGGER_SAYS, family, fault);
                add(r, fault->hints, TRIGGER_HINTS, family, fault);
                add(r, fault->calls, TRIGGER_CALLS, family, fault);
        }

        if (family == FAMILY_COMPLETION) {
                add(r, syndrome_forms, TRIGGER_SYNDROME, family, NULL);
                add(r, status_forms, TRIGGER_NUMBER, family, NULL);
                add(r, loose_status_forms, TRIGGER_LOOSE_NUMBER, family, NULL);
        } else if (family == FAMILY_CM_EVENT)
                add(r, cm_event_forms, TRIGGER_NUMBER, family, NULL);
}

Recogniser *recogniser_new(Arena *arena) {
        Recogniser *r = ARENA_NEW(arena, Recogniser);

        r->arena = arena;
        r->index = pattern_index_new(arena);
        for (Family family = 0; family < N_FAMILIES; family++)
                add_family(r, family);
        add(r, gid_index_forms, TRIGGER_GID_INDEX, 0, NULL);
        add(r, device_forms, TRIGGER_DEVICE, 0, NULL);
        add(r, gpu_words, TRIGGER_GPU, 0, NULL);

        for (size_t i = 0; i < ELEMENTSOF(errnos); i++) {
                const char **words = arena_alloc(arena, 3 * sizeof(*words));

                words[0] = lower_case(arena, strerror(errnos[i]));
                words[1] = lower_case(arena, errno_name(errnos[i]));
                r->errno_words[i] = words;
        }
        return r;
}

static const Fault *fault_by_number(Family family, int64_t number) {
        for (const Fault *fault = catalogue[family]; fault->id; fault++)
                if (fault->number == number)
                        return fault;
        return NULL;
}

static int64_t errno_in_words(const Recogniser *r, const char *line) {
        /* ENXIO comes before ENODEV, whose text begins its own, and so does ENFILE before EMFILE. */
        for (size_t i = 0; i < ELEMENTSOF(errnos); i++)
                if (patterns_find(r->errno_words[i], line, NULL))
                        return errnos[i];
        return NO_NUMBER;
}

static int64_t find_errno(const Recogniser *r, const char *line) {
        int64_t code = errno_in_words(r, line);

        if (code == NO_NUMBER)
                code = llabs(patterns_find_number(errno_forms, line, 0));
        if (code == 0) {
                /* A result of -1 is no EPERM. */
                code = llabs(patterns_find_number(result_forms, line, 0));
                code = code == 1 ? 0 : code;
        }
        return errno_name(code) ? code : NO_NUMBER;
}

static bool speaks_of_failure(const Search *search) {
        const char *line = search->line->lower;

        if (patterns_find(success_words, line, NULL))
                return false;
        return patterns_find(failure_words, line, NULL) || find_errno(search->recogniser, line) != NO_NUMBER;
}

static const Fault *fault_of_match(const Search *search, const Tag *tag, const Match *match) {
        const char *line = search->line->lower;
        bool whole = match->start == line && (match->end[0] == '\0' || streq(match->end, "."));

        switch (tag->trigger) {
        case TRIGGER_HINTS:
                return whole || patterns_find(rdma_words, line, NULL) ? tag->fault : NULL;
        case TRIGGER_CALLS:
                return speaks_of_failure(search) ? tag->fault : NULL;
        case TRIGGER_LOOSE_NUMBER:
                if (!patterns_find(rdma_words, line, NULL))
                        return NULL;
                return fault_by_number(tag->family, match_number(match));
        case TRIGGER_NUMBER:
                return fault_by_number(tag->family, match_number(match));
        case TRIGGER_SYNDROME:
                return fault_by_number(tag->family, cqe_syndrome_to_status(match_number(match)));
        default:
                return tag->fault;
        }
}

/* The excerpt keeps the line's own letter case. */
static ShortText line_excerpt(const Line *line, const char *start, size_t length) {
        ShortText excerpt;

        snprintf(excerpt.text, sizeof(excerpt.text), "%.*s", (int) length,
                 line->text + (start - line->lower));
        return excerpt;
}

static void on_match(const void *matched, const Match *match, void *userdata) {
        const Tag *tag = matched;
        Search *search = userdata;

        if (tag->trigger == TRIGGER_GID_INDEX)
                search->clues->gid_index = MAX(match_number(match), NO_NUMBER);
        else if (tag->trigger == TRIGGER_DEVICE)
                search->clues->device = line_excerpt(search->line, match->capture, match->capture_length);
        else if (tag->trigger == TRIGGER_GPU)
                search->clues->gpu = true;
        else if (!search->best || tag->rank < search->best->rank) {
                const Fault *fault = fault_of_match(search, tag, match);

                if (fault) {
                        search->best = tag;
                        search->fault = fault;
                        search->start = match->start;
                }
        }
}

/* The kernel has "NAME(0x200) op_mod(0x0)", and UCX "mlx5dv_devx_obj_create(NAME)". */
static ShortText find_command(const Line *line) {
        const char *end = strstr(line->lower, " op_mod(");
        Match match;

        if (end)
                end = memrchr(line->lower, '(', (size_t) (end - line->lower));
        if (end) {
                const char *start = end;

                while (start > line->lower && (ascii_is_alphanumeric(start[-1]) || start[-1] == '_'))
                        start--;
                return line_excerpt(line, start, (size_t) (end - start));
        }

        if (patterns_find(PATTERNS("modify @ failed", "create @ failed", "cmd @ failed"), line->lower,
                          &match))
                return line_excerpt(line, match.capture, match.capture_length);
        return (ShortText){};
}

static void read_details(const Recogniser *r, const Line *line, Symptom *symptom) {
        const char *text = line->lower;

        switch (symptom->family) {
        case FAMILY_CALL:
                symptom->code = find_errno(r, text);
                break;
        case FAMILY_CM_EVENT:
                symptom->code = llabs(patterns_find_number(cm_status_forms, text, 0)) ?: NO_NUMBER;
                break;
        case FAMILY_COMPLETION:
                symptom->syndrome = patterns_find_number(vendor_forms, text, NO_NUMBER);
                break;
        case FAMILY_FIRMWARE:
                symptom->code = patterns_find_number(PATTERNS("failed status*# syndrome"), text, NO_NUMBER);
                symptom->syndrome = patterns_find_number(PATTERNS("syndrome #"), text, NO_NUMBER);
                symptom->command = find_command(line);
                break;
        default:
                break;
        }

        FOREACH(program, programs, ELEMENTSOF(programs))
                if (!symptom->profile && patterns_find(program->marks, text, NULL))
                        symptom->profile = program->profile;
}

bool recognise(const Recogniser *recogniser, const Line *line, Clues *clues, Symptom *ret) {
        Search search = { .recogniser = recogniser, .line = line, .clues = clues };

        pattern_index_search(recogniser->index, line->lower, on_match, &search);
        if (!search.best)
                return false;

        *ret = (Symptom){
                .fault = search.fault,
                .family = search.best->family,
                .column = (size_t) (search.start - line->lower),
                .code = NO_NUMBER,
                .syndrome = NO_NUMBER,
                .profile = search.fault->profile,
        };
        read_details(recogniser, line, ret);
        return true;
}

Symptom symptom_of_cqe(const Cqe *cqe) {
        int status = cqe_syndrome_to_status(cqe->syndrome);

        return (Symptom){
                .fault = fault_by_number(FAMILY_COMPLETION, status < 0 ? IBV_WC_GENERAL_ERR : status),
                .family = FAMILY_COMPLETION,
                .code = NO_NUMBER,
                .syndrome = cqe->vendor_syndrome,
                .has_cqe = true,
                .cqe = *cqe,
        };
}

static const Case *case_find(const Case *cases, int64_t code) {
        for (; cases && cases->meaning; cases++)
                if (cases->code == code)
                        return cases;
        return NULL;
}

const Case *symptom_case(const Symptom *symptom) {
        const Case *common = symptom->family == FAMILY_CALL       ? errno_cases
                             : symptom->family == FAMILY_FIRMWARE ? firmware_cases
                                                                  : NULL;

        return case_find(symptom->fault->cases, symptom->code) ?: case_find(common, symptom->code);
}

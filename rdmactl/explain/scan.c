/* SPDX-License-Identifier: MIT */

#include <unistd.h>

#include "rdmactl/explain/scan.h"

/* How many errnos or syndromes of one fault are told apart. */
#define VARIANTS_MAX 8
/* How far behind its heading a dump may end, with the lines of other ranks between. */
#define DUMP_LINES_MAX 256
#define QUOTE_LENGTH_MAX 400
#define QUOTE_LEAD 100

struct LogScan {
        Arena *arena;
        Recogniser *recogniser;
        Sighting *sightings; /* in the order of the logs */
        size_t n_sightings;
        uint64_t n_lines;

        /* These describe the log that is being read. */
        const char *file;
        size_t first_sighting;
        LineReader reader;
        Clues clues;
        CqeReader dump;
        uint64_t dump_until;
        Line heading; /* of a dump that is still to come, unless its length is 0 */
};

/* A detail that one of the two lines leaves out is no difference. */
static bool numbers_agree(int64_t a, int64_t b) {
        return a == b || a == NO_NUMBER || b == NO_NUMBER;
}

static bool symptoms_agree(const Symptom *a, const Symptom *b) {
        if (a->has_cqe && b->has_cqe && a->cqe.responder != b->cqe.responder)
                return false;
        if (!numbers_agree(a->code, b->code) || !streq(a->command.text, b->command.text))
                return false;

        /* Flushed requests carry any vendor syndrome. */
        return a->fault->standing == STANDING_ECHO || numbers_agree(a->syndrome, b->syndrome);
}

static void symptom_complete(Symptom *symptom, const Symptom *more) {
        if (symptom->code == NO_NUMBER)
                symptom->code = more->code;
        if (symptom->syndrome == NO_NUMBER)
                symptom->syndrome = more->syndrome;
        if (!symptom->has_cqe && more->has_cqe) {
                symptom->has_cqe = true;
                symptom->cqe = more->cqe;
        }
}

static Sighting *find_repeated(LogScan *scan, const Symptom *symptom) {
        size_t n_variants = 0;

        FOREACH(sighting, scan->sightings, scan->n_sightings) {
                if (sighting->symptom.fault != symptom->fault)
                        continue;
                if (symptoms_agree(&sighting->symptom, symptom)) {
                        symptom_complete(&sighting->symptom, symptom);
                        return sighting;
                }
                if (++n_variants == VARIANTS_MAX)
                        return sighting;
        }
        return NULL;
}

static const char *quote(Arena *arena, const Line *line, size_t column) {
        size_t start = line->length > QUOTE_LENGTH_MAX && column > QUOTE_LEAD ? column - QUOTE_LEAD : 0;

        return arena_printf(arena, "%s%.*s%s", start > 0 ? "..." : "", QUOTE_LENGTH_MAX, line->text + start,
                            line->length - start > QUOTE_LENGTH_MAX ? "..." : "");
}

static void record(LogScan *scan, const Symptom *symptom, const Line *line) {
        Sighting *sighting = find_repeated(scan, symptom);

        if (!sighting) {
                sighting = APPEND(scan, sightings);
                *sighting = (Sighting){
                        .symptom = *symptom,
                        .clues = scan->clues,
                        .file = scan->file,
                        .line = line->number,
                        .text = quote(scan->arena, line, symptom->column),
                };
        }

        /* The pieces of a long line overlap, and a dump can share its line with the status. */
        uint64_t position = scan->n_lines + line->number;
        if (position != sighting->last_position)
                sighting->count++;
        sighting->last_position = position;
}

static void look_for_dump(LogScan *scan, const Line *line) {
        /* A dump's last row that is pasted alone counts as announced. */
        bool lone_row = line->number == 1 && line->length == strlen("00000000 00000000 00000000 00000000") &&
                        startswith(line->text, "00000000 ");
        Cqe cqe;

        if (!cqe_reader_feed(&scan->dump, line->lower, lone_row || line->number <= scan->dump_until, &cqe))
                return;

        Symptom symptom = symptom_of_cqe(&cqe);
        record(scan, &symptom, scan->heading.length > 0 ? &scan->heading : line);
        scan->heading.length = 0;
}

/* A dump is shown by its heading, unless that could be another rank's. */
static void expect_dump(LogScan *scan, const Line *line, bool is_heading) {
        bool ambiguous = scan->heading.length > 0 && scan->heading.number != line->number;

        scan->dump_until = line->number + DUMP_LINES_MAX;
        scan->heading.number = line->number;
        scan->heading.length = is_heading && !ambiguous ? line->length : 0;
        memcpy(scan->heading.text, line->text, line->length + 1);
}

static void on_line(const Line *line, void *userdata) {
        LogScan *scan = userdata;
        Symptom symptom;

        if (line->number > scan->dump_until)
                scan->heading.length = 0;

        if (recognise(scan->recogniser, line, &scan->clues, &symptom)) {
                record(scan, &symptom, line);
                if (symptom.fault->announces_dump || symptom.family == FAMILY_COMPLETION)
                        expect_dump(scan, line, symptom.fault->announces_dump);
        }
        look_for_dump(scan, line);
}

static void log_begin(LogScan *scan, const char *file) {
        scan->file = file;
        scan->first_sighting = scan->n_sightings;
        scan->reader = (LineReader){ .handler = on_line, .userdata = scan };
        scan->clues = (Clues){ .gid_index = NO_NUMBER };
        scan->dump = (CqeReader){};
        scan->dump_until = 0;
}

/* Through a pipe, a program's banner comes after its errors, as only standard output is buffered. */
static void log_end(LogScan *scan) {
        line_reader_finish(&scan->reader);
        scan->n_lines += scan->reader.n_lines;

        for (size_t i = scan->first_sighting; i < scan->n_sightings; i++) {
                Clues *clues = &scan->sightings[i].clues;

                if (clues->gid_index == NO_NUMBER)
                        clues->gid_index = scan->clues.gid_index;
                if (isempty(clues->device.text))
                        clues->device = scan->clues.device;
                clues->gpu = scan->clues.gpu;
        }
}

LogScan *log_scan_new(Arena *arena) {
        LogScan *scan = ARENA_NEW(arena, LogScan);

        scan->arena = arena;
        scan->recogniser = recogniser_new(arena);
        return scan;
}

void log_scan_text(LogScan *scan, const char *text) {
        log_begin(scan, NULL);
        line_reader_feed(&scan->reader, text, strlen(text));
        log_end(scan);
}

static bool is_compressed(const char *data, size_t size) {
        static const char *const magics[] = { "\x1f\x8b\x08", "\xfd\x37zXZ", "\x28\xb5\x2f\xfd", "BZh91AY",
                                              "PK\x03\x04" };

        return FIND(magic, magics, ELEMENTSOF(magics),
                    size >= strlen(*magic) && memcmp(data, *magic, strlen(*magic)) == 0);
}

int log_scan_fd(LogScan *scan, int fd, const char *file) {
        char buffer[64 * 1024];
        ssize_t n;

        log_begin(scan, file);
        for (bool first = true; (n = TEMP_FAILURE_RETRY(read(fd, buffer, sizeof(buffer)))) > 0;
             first = false) {
                if (first && is_compressed(buffer, (size_t) n))
                        return -EMEDIUMTYPE;
                line_reader_feed(&scan->reader, buffer, (size_t) n);
        }
        if (n < 0)
                return negative_errno();

        log_end(scan);
        return 0;
}

static bool is_cancelled(const LogScan *scan, const Fault *fault) {
        FOREACH(sighting, scan->sightings, scan->n_sightings) {
                if (streq(sighting->symptom.fault->id, fault->unless))
                        return true;
                if (fault->announces_dump && sighting->symptom.family == FAMILY_COMPLETION)
                        return true;
        }
        return false;
}

static void collect(LogScan *scan, Standing standing, Sighting **list, size_t *n) {
        FOREACH(sighting, scan->sightings, scan->n_sightings)
                if (sighting->symptom.fault->standing == standing &&
                    !is_cancelled(scan, sighting->symptom.fault))
                        *ARENA_APPEND(scan->arena, *list, *n) = *sighting;
}

Sightings log_scan_finish(LogScan *scan) {
        Sightings result = { .n_lines = scan->n_lines };

        collect(scan, STANDING_ERROR, &result.errors, &result.n_errors);
        collect(scan, STANDING_SECOND_HAND, &result.errors, &result.n_errors);
        if (result.n_errors > 0)
                collect(scan, STANDING_ECHO, &result.echoes, &result.n_echoes);
        else
                collect(scan, STANDING_ECHO, &result.errors, &result.n_errors);
        return result;
}

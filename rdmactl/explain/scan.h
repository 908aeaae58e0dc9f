/* SPDX-License-Identifier: MIT */
#pragma once

/* Reads logs, and keeps each distinct error once. Its memory does not grow with the logs. */

#include "rdmactl/explain/recognise.h"

typedef struct Sighting {
        Symptom symptom;
        Clues clues;

        /* Where the error first appeared. */
        const char *file; /* NULL for a message or standard input */
        uint64_t line;
        const char *text;

        uint64_t count;         /* of lines */
        uint64_t last_position; /* of the last of them, counted through all the logs */
} Sighting;

typedef struct Sightings {
        Sighting *errors; /* the first real one first */
        size_t n_errors;
        Sighting *echoes;
        size_t n_echoes;
        uint64_t n_lines;
} Sightings;

typedef struct LogScan LogScan;

LogScan *log_scan_new(Arena *arena);
void log_scan_text(LogScan *scan, const char *text);
/* -EMEDIUMTYPE for compressed data. */
int log_scan_fd(LogScan *scan, int fd, const char *file);
Sightings log_scan_finish(LogScan *scan);

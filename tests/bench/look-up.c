/* SPDX-License-Identifier: MIT */

/* look-up NODES: times Peer.Ping, GetNode and librdmad on a table of node1 to nodeNODES, and prints the
 * medians in microseconds as JSON. The calls take turns, so that a busy machine slows all alike, and the
 * names are spread over the table, so that the caches do not flatter it. */

#include <err.h>
#include <rdmad.h>
#include <stdio.h>
#include <stdlib.h>
#include <systemd/sd-bus.h>
#include <time.h>

#include "base/macro.h"
#include "ipc/names.h"

#define ROUNDS 5000
#define OPENS 9
#define BATCH 64 /* one look-up is too short for the clock */
#define NAME_SIZE 32

static double microseconds(void) {
        struct timespec ts;

        (void) clock_gettime(CLOCK_MONOTONIC, &ts);
        return (double) ts.tv_sec * 1e6 + (double) ts.tv_nsec / 1e3;
}

static int compare(const void *a, const void *b) {
        return (*(const double *) a > *(const double *) b) - (*(const double *) a < *(const double *) b);
}

static double median(double *samples, size_t n) {
        qsort(samples, n, sizeof(double), compare);
        return samples[n / 2];
}

static void pick_name(char *name, long nodes) {
        snprintf(name, NAME_SIZE, "node%ld", 1 + random() % nodes);
}

static double time_call(sd_bus *bus, const char *interface, const char *method, const char *name) {
        double start = microseconds();
        int r = sd_bus_call_method(bus, BUS_NAME, BUS_PATH, interface, method, NULL, NULL, name ? "s" : "",
                                   name);

        if (r < 0)
                errx(EXIT_FAILURE, "%s: %s", method, strerror(-r));
        return microseconds() - start;
}

static double time_finding(const rdmad *table, long nodes) {
        char names[BATCH][NAME_SIZE];

        for (int i = 0; i < BATCH; i++)
                pick_name(names[i], nodes);

        double start = microseconds();
        for (int i = 0; i < BATCH; i++)
                if (!rdmad_node_find(table, names[i]))
                        errx(EXIT_FAILURE, "%s is missing", names[i]);
        return (microseconds() - start) / BATCH;
}

static double time_opening(rdmad **table) {
        rdmad_close(*table);

        double start = microseconds();
        int r = rdmad_open(NULL, table);
        if (r < 0)
                errx(EXIT_FAILURE, "%s", rdmad_strerror(r));
        return microseconds() - start;
}

int main(int argc, char *argv[]) {
        static double pings[ROUNDS], calls[ROUNDS], finds[ROUNDS], opens[OPENS];
        long nodes = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
        char name[NAME_SIZE];
        rdmad *table = NULL;
        sd_bus *bus;

        if (nodes <= 0 || sd_bus_open_system(&bus) < 0)
                errx(EXIT_FAILURE, "this needs the number of nodes, and the system bus");

        for (int i = 0; i < OPENS; i++)
                opens[i] = time_opening(&table);

        for (int i = 0; i < ROUNDS; i++) {
                pick_name(name, nodes);
                pings[i] = time_call(bus, "org.freedesktop.DBus.Peer", "Ping", NULL);
                calls[i] = time_call(bus, BUS_NODES, "GetNode", name);
                finds[i] = time_finding(table, nodes);
        }

        printf("{\"ping\": %f, \"get_node\": %f, \"find\": %f, \"open\": %f}\n", median(pings, ROUNDS),
               median(calls, ROUNDS), median(finds, ROUNDS), median(opens, OPENS));
        rdmad_close(table);
        sd_bus_flush_close_unref(bus);
        return EXIT_SUCCESS;
}

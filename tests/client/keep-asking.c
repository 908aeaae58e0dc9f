/* SPDX-License-Identifier: MIT */

/* keep-asking PEER: a client that comes and goes, over the bus and through librdmad, until SIGTERM. It then
 * prints how many answers it had from each. */

#include <rdmad.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <systemd/sd-bus.h>
#include <unistd.h>

#define PAUSE_USEC (300 * 1000)

static volatile sig_atomic_t stopping;

static void on_signal(int number) {
        stopping = true;
}

static bool ask_the_bus(const char *peer) {
        __attribute__((cleanup(sd_bus_flush_close_unrefp))) sd_bus *bus = NULL;

        if (sd_bus_open_system(&bus) < 0)
                return false;

        /* There is no path while the link is down. */
        (void) sd_bus_call_method(bus, "org.rdmad1", "/org/rdmad1", "org.rdmad1.Nodes", "Resolve", NULL,
                                  NULL, "sa{sv}", peer, 0);
        return sd_bus_call_method(bus, "org.rdmad1", "/org/rdmad1", "org.rdmad1.Manager", "OpenSnapshot",
                                  NULL, NULL, "") >= 0;
}

static bool ask_the_library(const char *peer) {
        struct rdmad_path path;
        rdmad *handle;

        if (rdmad_open(NULL, &handle) < 0)
                return false;

        bool answered = rdmad_get_fd(handle) >= 0 && rdmad_refresh(handle) >= 0 &&
                        rdmad_node_find(handle, peer);
        (void) rdmad_resolve(handle, peer, NULL, &path, 1);
        rdmad_close(handle);
        return answered;
}

int main(int argc, char *argv[]) {
        unsigned turns = 0, bus = 0, library = 0;

        if (argc != 2)
                return EXIT_FAILURE;

        for (signal(SIGTERM, on_signal); !stopping; turns++) {
                bus += ask_the_bus(argv[1]);
                library += ask_the_library(argv[1]);
                usleep(PAUSE_USEC);
        }
        printf("{\"turns\": %u, \"bus\": %u, \"library\": %u}\n", turns, bus, library);
        return EXIT_SUCCESS;
}

/* SPDX-License-Identifier: MIT */
#pragma once

/* What the services have in common: their command line and their event loop. */

#include <systemd/sd-event.h>

#define EXIT_USAGE 2

/* Answers --help and --version, or else calls `run`. Returns the exit code. */
int service_main(char *argv[], const char *name, const char *description, int (*run)(void));

/* The default loop, with the watchdog. SIGTERM and SIGINT end it. */
int service_loop_new(sd_event **ret);

/* Blocks the signal, so that a loop or a signalfd can take it. */
void signal_block(int number);

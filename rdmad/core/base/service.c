/* SPDX-License-Identifier: MIT */

#include <signal.h>
#include <stdio.h>

#include "base/log.h"
#include "base/service.h"
#include "base/text.h"

int service_main(char *argv[], const char *name, const char *description, int (*run)(void)) {
        log_open();

        if (!argv[1])
                return run() < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
        if (streq(argv[1], "--version"))
                return printf("%s " VERSION "\n", name) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;

        bool asked = streq(argv[1], "--help") || streq(argv[1], "-h");
        fprintf(asked ? stdout : stderr, "Usage: %s [--help | --version]\n\n%s\n", name, description);
        return asked ? EXIT_SUCCESS : EXIT_USAGE;
}

void signal_block(int number) {
        sigset_t mask;

        sigemptyset(&mask);
        sigaddset(&mask, number);
        (void) sigprocmask(SIG_BLOCK, &mask, NULL);
}

int service_loop_new(sd_event **ret) {
        int r;

        signal_block(SIGTERM);
        signal_block(SIGINT);

        r = sd_event_default(ret);
        if (r >= 0)
                r = sd_event_set_watchdog(*ret, true);
        /* With no handler, a signal ends the loop. */
        if (r >= 0)
                r = sd_event_add_signal(*ret, NULL, SIGTERM, NULL, NULL);
        return r < 0 ? r : sd_event_add_signal(*ret, NULL, SIGINT, NULL, NULL);
}

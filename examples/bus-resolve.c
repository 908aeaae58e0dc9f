/* SPDX-License-Identifier: MIT */

/* Asks rdmad over D-Bus for the paths to a peer.
 *
 *      cc bus-resolve.c -o bus-resolve $(pkg-config --cflags --libs libsystemd)
 *      ./bus-resolve node2 */

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <systemd/sd-bus.h>

/* Keys are only ever added, so a reader skips those that it does not know. */
static int print_path(sd_bus_message *reply) {
        const char *key, *device = "?", *peer_gid = "unknown";
        int64_t port = -1, gid_index = -1;
        int r;

        while ((r = sd_bus_message_enter_container(reply, 'e', "sv")) > 0) {
                r = sd_bus_message_read(reply, "s", &key);
                if (r < 0)
                        return r;

                if (strcmp(key, "device") == 0)
                        r = sd_bus_message_read(reply, "v", "s", &device);
                else if (strcmp(key, "port") == 0)
                        r = sd_bus_message_read(reply, "v", "x", &port);
                else if (strcmp(key, "gid_index") == 0)
                        r = sd_bus_message_read(reply, "v", "x", &gid_index);
                else if (strcmp(key, "peer_gid") == 0)
                        r = sd_bus_message_read(reply, "v", "s", &peer_gid);
                else
                        r = sd_bus_message_skip(reply, "v");
                if (r >= 0)
                        r = sd_bus_message_exit_container(reply);
                if (r < 0)
                        return r;
        }
        if (r < 0)
                return r;

        printf("%s port %" PRId64 ", GID index %" PRId64 ", to %s\n", device, port, gid_index, peer_gid);
        return sd_bus_message_exit_container(reply);
}

int main(int argc, char *argv[]) {
        sd_bus_error error = SD_BUS_ERROR_NULL;
        sd_bus_message *reply = NULL;
        sd_bus *bus = NULL;
        int r;

        if (argc != 2) {
                fputs("Usage: bus-resolve PEER\n", stderr);
                return 2;
        }

        r = sd_bus_open_system(&bus);
        if (r >= 0)
                r = sd_bus_call_method(bus, "org.rdmad1", "/org/rdmad1", "org.rdmad1.Nodes", "Resolve",
                                       &error, &reply, "sa{sv}", argv[1], 0);
        if (r >= 0)
                r = sd_bus_message_enter_container(reply, 'a', "a{sv}");
        while (r >= 0 && (r = sd_bus_message_enter_container(reply, 'a', "{sv}")) > 0)
                r = print_path(reply);
        if (r < 0)
                fprintf(stderr, "%s\n", error.message ? error.message : strerror(-r));

        sd_bus_error_free(&error);
        sd_bus_message_unref(reply);
        sd_bus_flush_close_unref(bus);
        return r < 0;
}

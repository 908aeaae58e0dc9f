/* SPDX-License-Identifier: MIT */

/* gid-delay NETDEV ADDRESS: gives the link this IPv4 address in place of the one that it has, and prints the
 * microseconds until the Changed signal after which the daemon has the new GID. */

#include <arpa/inet.h>
#include <inttypes.h>
#include <net/if.h>
#include <rdmad.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <systemd/sd-bus.h>

#include "base/clock.h"
#include "base/file.h"

static int on_changed(sd_bus_message *message, void *userdata, sd_bus_error *ret_error) {
        *(uint64_t *) userdata = now();
        return 0;
}

static int set_address(const char *netdev, struct in_addr address) {
        _cleanup_close_ int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
        struct sockaddr_in in = { .sin_family = AF_INET, .sin_addr = address };
        struct ifreq request = {};

        snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", netdev);
        memcpy(&request.ifr_addr, &in, sizeof(in));
        return fd < 0 ? fd : ioctl(fd, SIOCSIFADDR, &request);
}

static bool has_gid_of(rdmad *handle, struct in_addr address) {
        struct rdmad_path path;

        return rdmad_refresh(handle) >= 0 && rdmad_resolve(handle, "node2", NULL, &path, 1) > 0 &&
               memcmp(path.gid + 12, &address, sizeof(address)) == 0;
}

int main(int argc, char *argv[]) {
        _cleanup_(sd_bus_flush_close_unrefp) sd_bus *bus = NULL;
        struct in_addr address;
        uint64_t heard = 0;
        rdmad *handle;

        if (argc != 3 || inet_pton(AF_INET, argv[2], &address) != 1 || sd_bus_open_system(&bus) < 0 ||
            sd_bus_match_signal(bus, NULL, "org.rdmad1", NULL, NULL, "Changed", on_changed, &heard) < 0 ||
            rdmad_open(NULL, &handle) < 0 || has_gid_of(handle, address))
                return EXIT_FAILURE;

        uint64_t start = now();
        if (set_address(argv[1], address) < 0)
                return EXIT_FAILURE;

        do
                for (heard = 0; heard == 0;)
                        if (sd_bus_process(bus, NULL) <= 0 && sd_bus_wait(bus, 30 * USEC_PER_SEC) <= 0)
                                return EXIT_FAILURE;
        while (!has_gid_of(handle, address));

        printf("%" PRIu64 "\n", heard - start);
        rdmad_close(handle);
        return EXIT_SUCCESS;
}

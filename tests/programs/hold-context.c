/* SPDX-License-Identifier: MIT */

/* hold-context NODE: opens a context on a uverbs node, without a provider, and keeps it until it is killed.
 * That is all that the kernel lists of a program that makes its queue pairs through DEVX. */

#include <fcntl.h>
#include <rdma/ib_user_verbs.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char *argv[]) {
        struct ib_uverbs_get_context_resp response;
        struct {
                struct ib_uverbs_cmd_hdr header;
                uint64_t response;
        } request = { { IB_USER_VERBS_CMD_GET_CONTEXT, sizeof(request) / 4, sizeof(response) / 4 },
                      (uintptr_t) &response };
        int fd = argc == 2 ? open(argv[1], O_RDWR | O_CLOEXEC) : -1;

        if (fd < 0 || write(fd, &request, sizeof(request)) < 0) {
                perror("hold-context");
                return EXIT_FAILURE;
        }
        return pause();
}

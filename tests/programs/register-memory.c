/* SPDX-License-Identifier: MIT */

/* register-memory MIB [hold]: registers that much memory with the first RDMA device. With "hold", it then
 * keeps the device open until it is killed. */

#include <errno.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static int fail(const char *what) {
        fprintf(stderr, "%s: %s\n", what, strerror(errno));
        return EXIT_FAILURE;
}

int main(int argc, char *argv[]) {
        size_t size = argc > 1 ? strtoul(argv[1], NULL, 10) << 20 : 0;

        struct ibv_device **devices = ibv_get_device_list(NULL);
        struct ibv_context *context = devices && devices[0] ? ibv_open_device(devices[0]) : NULL;
        struct ibv_pd *domain = context ? ibv_alloc_pd(context) : NULL;
        if (!domain)
                return fail("cannot open a device");

        void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (memory == MAP_FAILED)
                return fail("mmap");
        if (!ibv_reg_mr(domain, memory, size, IBV_ACCESS_LOCAL_WRITE))
                return fail("ibv_reg_mr");

        printf("registered %zu bytes\n", size);
        fflush(stdout);
        if (argc > 2)
                pause();
        return EXIT_SUCCESS;
}

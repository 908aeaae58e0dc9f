/* SPDX-License-Identifier: MIT */
#pragma once

/* The dump of a failed completion, as the mlx5 provider and the kernel's driver print it. */

#include "model/json.h"

#define CQE_SIZE 64

typedef struct Cqe {
        bool responder;
        uint8_t syndrome, vendor_syndrome, hardware_syndrome;
        uint8_t opcode; /* of the requester's work request */
        uint32_t qp;
        uint16_t wqe_counter;
} Cqe;

/* Gathers a hex dump across lines. Initialise it to zero. */
typedef struct CqeReader {
        uint8_t window[CQE_SIZE]; /* the last bytes read */
        size_t n_read;            /* in this block of lines */
} CqeReader;

/* Takes each line, in lower case, and says whether a dump ends in it. Where the log has `announced` one, its
 * last row is enough, so the dumps of several ranks can be interleaved. */
bool cqe_reader_feed(CqeReader *reader, const char *line, bool announced, Cqe *ret);

/* The enum ibv_wc_status that the provider makes of a syndrome; -ENOENT for an unknown one. */
int cqe_syndrome_to_status(int64_t syndrome);

json_t *cqe_to_json(const Cqe *cqe);
const char *cqe_describe(const Cqe *cqe, Arena *arena);

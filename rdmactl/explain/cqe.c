/* SPDX-License-Identifier: MIT */

#include <infiniband/verbs.h>

#include "base/ascii.h"
#include "rdmactl/explain/cqe.h"

#define ROW_SIZE 16

/* Offsets in struct mlx5_err_cqe of <infiniband/mlx5dv.h>, where the first lies in reserved bytes. */
enum {
        AT_SRQ = 32,
        AT_LAST_ROW = 48,
        AT_HARDWARE_SYNDROME = 52,
        AT_VENDOR_SYNDROME = 54,
        AT_SYNDROME = 55,
        AT_OPCODE = 56,
        AT_QP = 57,
        AT_WQE_COUNTER = 60,
        AT_OP_OWN = 63,
};

enum {
        REQUESTER_ERROR = 13,
        RESPONDER_ERROR = 14,
};

static const uint8_t statuses[] = {
        [0x01] = IBV_WC_LOC_LEN_ERR,    [0x02] = IBV_WC_LOC_QP_OP_ERR,   [0x04] = IBV_WC_LOC_PROT_ERR,
        [0x05] = IBV_WC_WR_FLUSH_ERR,   [0x06] = IBV_WC_MW_BIND_ERR,     [0x10] = IBV_WC_BAD_RESP_ERR,
        [0x11] = IBV_WC_LOC_ACCESS_ERR, [0x12] = IBV_WC_REM_INV_REQ_ERR, [0x13] = IBV_WC_REM_ACCESS_ERR,
        [0x14] = IBV_WC_REM_OP_ERR,     [0x15] = IBV_WC_RETRY_EXC_ERR,   [0x16] = IBV_WC_RNR_RETRY_EXC_ERR,
        [0x22] = IBV_WC_REM_ABORT_ERR,
};

static const char *const operations[] = {
        [0x00] = "NOP",
        [0x01] = "SEND_INVAL",
        [0x08] = "RDMA_WRITE",
        [0x09] = "RDMA_WRITE_IMM",
        [0x0a] = "SEND",
        [0x0b] = "SEND_IMM",
        [0x0e] = "TSO",
        [0x10] = "RDMA_READ",
        [0x11] = "ATOMIC_CS",
        [0x12] = "ATOMIC_FA",
        [0x14] = "ATOMIC_MASKED_CS",
        [0x15] = "ATOMIC_MASKED_FA",
        [0x19] = "FMR",
        [0x1b] = "LOCAL_INVAL",
        [0x1f] = "CONFIG_CMD",
        [0x20] = "SET_PSV",
        [0x25] = "UMR",
        [0x28] = "TAG_MATCHING",
        [0x2c] = "FLOW_TBL_ACCESS",
        [0x2f] = "MMO",
};

int cqe_syndrome_to_status(int64_t syndrome) {
        if (syndrome < 0 || (size_t) syndrome >= ELEMENTSOF(statuses) || statuses[syndrome] == 0)
                return -ENOENT;
        return statuses[syndrome];
}

static bool all_zero(const uint8_t *bytes, size_t size) {
        for (size_t i = 0; i < size; i++)
                if (bytes[i] != 0)
                        return false;
        return true;
}

/* Any hex dump has rows that could end a CQE, so a dump without a heading has to be complete. */
static bool window_holds_cqe(const CqeReader *reader, bool announced) {
        const uint8_t *cqe = reader->window;
        bool known = cqe_syndrome_to_status(cqe[AT_SYNDROME]) >= 0;
        unsigned kind = cqe[AT_OP_OWN] >> 4;

        if (kind != REQUESTER_ERROR && kind != RESPONDER_ERROR)
                return false;
        if (reader->n_read == CQE_SIZE && all_zero(cqe, AT_SRQ) && known)
                return true;

        return announced && reader->n_read >= ROW_SIZE &&
               (known || (cqe[AT_SYNDROME] != 0 && all_zero(cqe + AT_LAST_ROW, 4)));
}

static Cqe cqe_decode(const uint8_t *cqe) {
        return (Cqe){
                .responder = cqe[AT_OP_OWN] >> 4 == RESPONDER_ERROR,
                .syndrome = cqe[AT_SYNDROME],
                .vendor_syndrome = cqe[AT_VENDOR_SYNDROME],
                .hardware_syndrome = cqe[AT_HARDWARE_SYNDROME],
                .opcode = cqe[AT_OPCODE],
                .qp = (uint32_t) cqe[AT_QP] << 16 | (uint32_t) cqe[AT_QP + 1] << 8 | cqe[AT_QP + 2],
                .wqe_counter = (uint16_t) (cqe[AT_WQE_COUNTER] << 8 | cqe[AT_WQE_COUNTER + 1]),
        };
}

static size_t word_length(const char *s) {
        size_t n = 0;

        while (ascii_is_alphanumeric(s[n]))
                n++;
        return n;
}

/* The bytes in the group at `s`, which is a byte or a word; 0 for an offset or any other text. */
static size_t group_size(const char *s) {
        const char *digits = startswith(s, "0x") ?: s;
        size_t n = word_length(digits);

        return (n == 2 || n == 8) && digits[n] != ':' && strspn(digits, HEX_DIGITS) == n ? n / 2 : 0;
}

static const char *next_group(const char *s) {
        s += word_length(s);
        return s + strspn(s, " ,");
}

static void window_push(CqeReader *reader, const char *group, size_t size) {
        unsigned long value = strtoul(group, NULL, 16);

        memmove(reader->window, reader->window + size, CQE_SIZE - size);
        for (size_t i = 1; i <= size; i++, value >>= 8)
                reader->window[CQE_SIZE - i] = (uint8_t) value;
        reader->n_read += size;
}

/* Reads the groups of one size that follow each other at `s`, and returns their end. */
static const char *read_run(CqeReader *reader, const char *s, size_t size) {
        const char *end = s;
        size_t n = 0;

        for (; group_size(end) == size; end = next_group(end))
                n++;

        /* Rejects a date, which looks like bytes, and skips an offset that has no colon. */
        if ((size == 1 && n < 3) || (size == 4 && n == 1 && group_size(end) == 1))
                return end;

        unsigned long first = strtoul(s, NULL, 16);
        if (size == 4 && n == 5 && first > 0 && first < CQE_SIZE && first % ROW_SIZE == 0) {
                reader->n_read = first;
                s = next_group(s);
        }

        for (; s != end; s = next_group(s))
                window_push(reader, s, size);
        return end;
}

bool cqe_reader_feed(CqeReader *reader, const char *line, bool announced, Cqe *ret) {
        size_t n_before = reader->n_read;

        if (!announced && n_before == 0 && !strstr(line, "00000000") && !strstr(line, "00 00 00"))
                return false;

        for (const char *s = line; *s;) {
                size_t size = group_size(s);

                if (size == 0) {
                        s += word_length(s) ?: 1;
                        continue;
                }

                s = read_run(reader, s, size);
                if (window_holds_cqe(reader, announced)) {
                        *ret = cqe_decode(reader->window);
                        reader->n_read = 0;
                        return true;
                }
        }

        if (reader->n_read == n_before)
                reader->n_read = 0;
        return false;
}

/* A responder's entry has no opcode, whatever the application's own message calls the operation. */
static const char *cqe_operation(const Cqe *cqe) {
        if (cqe->responder)
                return "RECV";
        return cqe->opcode < ELEMENTSOF(operations) ? operations[cqe->opcode] : NULL;
}

json_t *cqe_to_json(const Cqe *cqe) {
        return JSON_OF({ "side", json_text(cqe->responder ? "responder" : "requester") },
                       { "syndrome", json_integer(cqe->syndrome) },
                       { "vendor_syndrome", json_integer(cqe->vendor_syndrome) },
                       { "hardware_syndrome", json_integer(cqe->hardware_syndrome) },
                       { "qp", json_integer(cqe->qp) },
                       { "opcode", json_number_or_null(!cqe->responder, cqe->opcode) },
                       { "operation", json_text(cqe_operation(cqe)) },
                       { "wqe_counter", json_integer(cqe->wqe_counter) });
}

const char *cqe_describe(const Cqe *cqe, Arena *arena) {
        const char *operation = cqe_operation(cqe) ?: arena_printf(arena, "opcode 0x%02x", cqe->opcode);

        return arena_printf(arena, "%s, %s on QP %u (0x%x), WQE %u, syndrome 0x%02x, vendor syndrome 0x%02x",
                            cqe->responder ? "responder" : "requester",
                            cqe->responder ? "a receive" : operation, cqe->qp, cqe->qp, cqe->wqe_counter,
                            cqe->syndrome, cqe->vendor_syndrome);
}

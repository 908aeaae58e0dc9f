/* SPDX-License-Identifier: MIT */

#include <endian.h>

#include "ipc/wire.h"
#include "model/summary.h"

#define QP_NUMBER_MIN 2U /* 0 and 1 are for management */
#define QP_NUMBER_MAX 0xfffffeU

typedef struct Header {
        char magic[4];
        uint8_t version, type, is_reply, refusal;
        uint32_t sequence, mtu, qp_number, offset, total, reserved;
} Header;

static_assert(sizeof(Header) == WIRE_HEADER_SIZE, "a header has no padding");

static const char magic[4] = { 'R', 'D', 'M', 'P' };

bool mtu_is_valid(size_t mtu) {
        return mtu >= WIRE_SMALL_SIZE && mtu <= WIRE_SIZE_MAX && (mtu & (mtu - 1)) == 0;
}

size_t message_chunk_size(const Message *message) {
        if (message->type != MESSAGE_SUMMARY || !message->is_reply)
                return 0;
        return MIN(message->total - message->offset, WIRE_CHUNK_SIZE);
}

/* The pattern's period is a prime, so that no two packets of a message are alike. */
static uint8_t pattern(uint32_t sequence, size_t position) {
        return (uint8_t) (sequence + position % 251);
}

size_t message_encode(const Message *message, uint8_t *buffer) {
        Header header = {
                .version = WIRE_VERSION,
                .type = (uint8_t) message->type,
                .is_reply = message->is_reply,
                .refusal = (uint8_t) message->refusal,
                .sequence = htobe32(message->sequence),
                .mtu = htobe32(message->mtu),
                .qp_number = htobe32(message->qp_number),
                .offset = htobe32(message->offset),
                .total = htobe32(message->total),
        };

        memcpy(header.magic, magic, sizeof(magic));
        memcpy(buffer, &header, sizeof(header));

        if (message->type == MESSAGE_HELLO)
                return sizeof(header);

        if (message->type == MESSAGE_ECHO) {
                assert(mtu_is_valid(message->size));
                for (size_t i = sizeof(header); i < message->size; i++)
                        buffer[i] = pattern(message->sequence, i);
                return message->size;
        }

        memset(buffer + sizeof(header), 0, WIRE_CHUNK_SIZE);
        if (message_chunk_size(message) > 0)
                memcpy(buffer + sizeof(header), message->chunk, message_chunk_size(message));
        return WIRE_SMALL_SIZE;
}

static bool echo_is_intact(const Message *message, const uint8_t *data) {
        for (size_t i = WIRE_HEADER_SIZE; i < message->size; i++)
                if (data[i] != pattern(message->sequence, i))
                        return false;
        return true;
}

static bool message_is_valid(const Message *m, const uint8_t *data) {
        if (m->refusal > REFUSAL_FAILED || (m->refusal != REFUSAL_NONE && !m->is_reply))
                return false;

        switch (m->type) {
        case MESSAGE_HELLO: /* of any size, as the transport pads private data */
                return m->mtu == 0 || mtu_is_valid(m->mtu);
        case MESSAGE_ECHO:
                return mtu_is_valid(m->size) && echo_is_intact(m, data);
        case MESSAGE_PAIR:
                return m->size == WIRE_SMALL_SIZE &&
                       (m->refusal != REFUSAL_NONE ||
                        (m->qp_number >= QP_NUMBER_MIN && m->qp_number <= QP_NUMBER_MAX));
        case MESSAGE_SUMMARY:
                return m->size == WIRE_SMALL_SIZE && m->total <= SUMMARY_JSON_MAX &&
                       m->offset <= (m->is_reply ? m->total : SUMMARY_JSON_MAX);
        }
        return false;
}

int message_decode(const uint8_t *data, size_t size, Message *ret) {
        Header header;

        if (size < sizeof(header))
                return -EBADMSG;

        memcpy(&header, data, sizeof(header));
        if (memcmp(header.magic, magic, sizeof(magic)) != 0)
                return -EBADMSG;
        if (header.version != WIRE_VERSION)
                return -EPROTONOSUPPORT;

        Message message = {
                .type = header.type,
                .is_reply = header.is_reply,
                .refusal = header.refusal,
                .sequence = be32toh(header.sequence),
                .mtu = be32toh(header.mtu),
                .qp_number = be32toh(header.qp_number),
                .offset = be32toh(header.offset),
                .total = be32toh(header.total),
                .size = size,
                .chunk = data + sizeof(header),
        };
        if (!message_is_valid(&message, data))
                return -EBADMSG;

        *ret = message;
        return 0;
}

/* SPDX-License-Identifier: MIT */
#pragma once

/* What a probe and a responder say to each other. Each request has one reply of its own type and size.
 *
 * A message begins with 32 bytes in network order: "RDMP", the version, the type, the reply flag, the
 * refusal, and then the five numbers of a Message and a reserved one. The magic, the version and the refusal
 * keep their places in every version. */

#include "base/macro.h"

#define WIRE_PORT 18633 /* in rdma_cm's TCP port space */
#define WIRE_VERSION 1

#define WIRE_HEADER_SIZE 32U
#define WIRE_SMALL_SIZE 256U /* one packet at any MTU, so it passes where large ones are lost */
#define WIRE_SIZE_MAX 4096U
#define WIRE_CHUNK_SIZE (WIRE_SMALL_SIZE - WIRE_HEADER_SIZE)

typedef enum MessageType {
        MESSAGE_HELLO = 1, /* a header alone, as the private data of connect, accept and reject */
        MESSAGE_ECHO,      /* of the size of an MTU, and filled with a pattern */
        MESSAGE_PAIR,      /* small: make a second queue pair, without rdma_cm */
        MESSAGE_SUMMARY,   /* small: a chunk of the summary's JSON */
} MessageType;

typedef enum Refusal {
        REFUSAL_NONE,
        REFUSAL_VERSION,
        REFUSAL_STRANGER, /* the addresses are not a pair from the table */
        REFUSAL_BUSY,
        REFUSAL_FAILED, /* the responder could not do it */
} Refusal;

typedef struct Message {
        MessageType type;
        bool is_reply;
        Refusal refusal;
        uint32_t sequence;
        uint32_t mtu;           /* HELLO: the sender's, or 0 if unknown */
        uint32_t qp_number;     /* PAIR */
        uint32_t offset, total; /* SUMMARY */

        size_t size;          /* ECHO */
        const uint8_t *chunk; /* SUMMARY: message_chunk_size() bytes */
} Message;

bool mtu_is_valid(size_t mtu);
size_t message_chunk_size(const Message *message);

/* Returns the size. `buffer` must have room for it, which is WIRE_SIZE_MAX at most. */
size_t message_encode(const Message *message, uint8_t *buffer);

/* -EBADMSG, or -EPROTONOSUPPORT for another version. The result points into `data`. */
int message_decode(const uint8_t *data, size_t size, Message *ret);

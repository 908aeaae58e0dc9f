/* SPDX-License-Identifier: MIT */

/* messages write: a probe message of each type, one to a line, in hexadecimal.
 * messages read: decodes such lines, and writes what it has understood in the same way. */

#include <stdio.h>

#include "base/text.h"
#include "ipc/wire.h"

static const uint8_t summary[] = "{\"version\":1}";

static const Message messages[] = {
        { MESSAGE_HELLO, .mtu = 4096 },
        { MESSAGE_HELLO, .is_reply = true, .mtu = 1024 },
        { MESSAGE_HELLO, .is_reply = true, .refusal = REFUSAL_VERSION },
        { MESSAGE_HELLO, .is_reply = true, .refusal = REFUSAL_STRANGER },
        { MESSAGE_HELLO, .is_reply = true, .refusal = REFUSAL_BUSY },
        { MESSAGE_ECHO, .sequence = 1, .size = 256 },
        { MESSAGE_ECHO, .is_reply = true, .sequence = 0x01020304, .size = 512 },
        { MESSAGE_PAIR, .sequence = 2, .qp_number = 0x123456 },
        { MESSAGE_PAIR, .is_reply = true, .sequence = 2, .refusal = REFUSAL_FAILED },
        { MESSAGE_SUMMARY, .sequence = 3, .offset = 224 },
        { MESSAGE_SUMMARY, .is_reply = true, .sequence = 4, .total = sizeof(summary) - 1, .chunk = summary },
};

static void print_message(const Message *message) {
        uint8_t buffer[WIRE_SIZE_MAX];
        size_t size = message_encode(message, buffer);

        FOREACH(byte, buffer, size)
                printf("%02x", *byte);
        putchar('\n');
}

static int read_messages(void) {
        char line[2 * WIRE_SIZE_MAX + 2];

        while (fgets(line, sizeof(line), stdin)) {
                uint8_t buffer[WIRE_SIZE_MAX];
                size_t size = strlen(line) / 2;
                Message message;

                for (size_t i = 0; i < size; i++)
                        buffer[i] = (uint8_t) strtoul((char[]){ line[2 * i], line[2 * i + 1], '\0' }, NULL,
                                                      16);
                if (message_decode(buffer, size, &message) < 0)
                        return EXIT_FAILURE;
                print_message(&message);
        }
        return EXIT_SUCCESS;
}

int main(int argc, char *argv[]) {
        if (streq(argv[1], "read"))
                return read_messages();

        printf("port %d\n", WIRE_PORT);
        FOREACH(message, messages, ELEMENTSOF(messages))
                print_message(message);
        return EXIT_SUCCESS;
}

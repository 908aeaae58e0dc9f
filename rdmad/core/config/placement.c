/* SPDX-License-Identifier: MIT */

#include "config/placement.h"

/* The addresses that one link's prefix spans. */
typedef struct Span {
        Prefix prefix;
        unsigned host_bits;
        Address first, last; /* that a host can have */
} Span;

static Span span_around(const Address *address, uint8_t length) {
        Span span = { .prefix = prefix_masked(address, length),
                      .host_bits = address_bits(address) - length };

        prefix_host_range(&span.prefix, &span.first, &span.last);
        return span;
}

static int check_host_address(const Span *span, const char *what, const Address *address, Error *error) {
        bool multicast = address_is_ipv4(address) ? address->bytes[12] >> 4 == 0xe
                                                  : address->bytes[0] == 0xff;
        bool low = memcmp(address, &span->first, sizeof(Address)) < 0;
        bool high = memcmp(address, &span->last, sizeof(Address)) > 0;

        if (multicast)
                return error_set(error, -EINVAL, "%s %s is a multicast address", what,
                                 ADDRESS_TEXT(address));
        if (!low && !high)
                return 0;

        return error_set(error, -EINVAL, "%s %s is %s %s", what, ADDRESS_TEXT(address),
                         !prefix_contains(&span->prefix, address) ? "outside"
                         : low                                    ? "the network address of"
                                                                  : "the broadcast address of",
                         PREFIX_TEXT(&span->prefix));
}

static Address span_gateway(const Span *span, const Network *network, Address own) {
        switch (network->gateway_rule) {
        case GATEWAY_PEER:
                /* The peer of host 0 is 1 in a /31, and that of host 1 is 2 in a /30. */
                own.bytes[15] ^= span->host_bits == 1 ? 1 : 3;
                return own;
        case GATEWAY_FIRST:
                return span->first;
        case GATEWAY_LAST:
                return span->last;
        default:
                return network->spec.gateway;
        }
}

static int check_gateway(const Span *span, const Address *gateway, const Address *own, Error *error) {
        if (address_equal(gateway, own))
                return error_set(error, -EINVAL, "the address %s is also the gateway", ADDRESS_TEXT(own));

        /* An IPv6 router is often known by its link-local address alone. */
        return address_is_link_local(gateway) ? 0 : check_host_address(span, "the gateway", gateway, error);
}

/* All that is known of an "auto" address is that it lies in the subnet. */
static int place_automatic(const Network *network, Address *ret_gateway, Error *error) {
        const NetworkSpec *n = &network->spec;
        Span span = span_around(&n->subnet.address, MIN(n->prefix, n->subnet.length));

        if (network->gateway_rule == GATEWAY_PEER ||
            (network->gateway_rule != GATEWAY_GIVEN && n->prefix > n->subnet.length))
                return error_set(error, -EINVAL,
                                 "gateway = \"%s\" cannot be worked out from \"auto\"; give the address",
                                 network_given(network, "gateway")->string);

        *ret_gateway = span_gateway(&span, network, (Address){});
        return check_gateway(&span, ret_gateway, &(Address){}, error);
}

int network_place(const Network *network, const Endpoint *endpoint, Address *ret_gateway, Error *error) {
        bool routed = network->gateway_rule != GATEWAY_NONE;
        int r;

        *ret_gateway = (Address){};
        if (endpoint->addressing != ADDRESSING_STATIC)
                return routed && endpoint->addressing == ADDRESSING_AUTO
                               ? place_automatic(network, ret_gateway, error)
                               : 0;

        Span span = span_around(&endpoint->address, network->spec.prefix);
        r = check_host_address(&span, "the address", &endpoint->address, error);
        if (r < 0 || !routed)
                return r;

        *ret_gateway = span_gateway(&span, network, endpoint->address);
        return check_gateway(&span, ret_gateway, &endpoint->address, error);
}

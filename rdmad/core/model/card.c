/* SPDX-License-Identifier: MIT */

#include "model/card.h"
#include "base/ascii.h"

Card card_at(const Host *host, const char *pci) {
        const Link *first = NULL;
        Card card = {};

        FOREACH(link, host->links, host->n_links)
                if (streq(link->pci, pci) && link->layer == LAYER_ETHERNET && link->permanent_mac &&
                    (!first || link->pci_port < first->pci_port))
                        first = link;
        if (first)
                card.mac = first->permanent_mac;

        FOREACH(device, host->devices, host->n_devices)
                if (streq(device->pci, pci) && !device->soft && device->guid &&
                    !consists_of(device->guid, "0:"))
                        card.guid = device->guid;
        return card;
}

bool card_is_same(const Card *a, const Card *b) {
        return (a->mac && streq(a->mac, b->mac)) || (a->guid && streq(a->guid, b->guid));
}

bool card_is_other(const Card *a, const Card *b) {
        return ((a->mac && b->mac) || (a->guid && b->guid)) && !card_is_same(a, b);
}

int64_t card_instance(const Host *host, const char *pci) {
        Card card = card_at(host, pci);

        return (int64_t) (hash_in_any_case(HASH_INIT, card.mac ?: card.guid ?: "") >> 1);
}

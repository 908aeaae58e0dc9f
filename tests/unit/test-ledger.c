/* SPDX-License-Identifier: MIT */

#include "plan/ledger.h"
#include "tests/unit/unit.h"

#define SLOT "0000:18:00.0"
#define OTHER_SLOT "0000:19:00.0"
#define KNOB "/SRIOV_EN"

static const Card first = { "00:00:5e:00:53:01", "0000:5eef:1000:0001" };
static const Card second = { "00:00:5e:00:53:02", "0000:5eef:1000:0002" };

static Host *host_with(const char *pci, Card card) {
        Host *host = host_new();

        host_add_function(host, pci);
        if (card.mac) {
                Link *link = host_add_link(host, "eth0", 2);

                link->pci = pci;
                link->layer = LAYER_ETHERNET;
                link->permanent_mac = card.mac;
        }
        if (card.guid) {
                Device *device = host_add_device(host, "mlx5_0");

                device->pci = pci;
                device->guid = card.guid;
        }
        return host;
}

static Ledger *written_to(Card card) {
        _cleanup_(host_freep) Host *host = host_with(SLOT, card);
        Ledger *ledger = ledger_new();

        ledger_record(ledger, &mstconfig_kind, SLOT KNOB, "False(0)", host)->written_for = "a file";
        return ledger;
}

static bool keep_all(const LedgerEntry *entry, void *userdata) {
        return true;
}

static bool counts_as_written(Ledger *ledger, const char *pci, Card card) {
        _cleanup_(host_freep) Host *host = host_with(pci, card);

        ledger_follow_renames(ledger, host);
        bool found = ledger_find(ledger, &mstconfig_kind, arena_printf(host->arena, "%s" KNOB, pci));
        ledger_prune(ledger, keep_all, NULL);
        return found;
}

TEST(a_write_belongs_to_the_card_and_not_to_the_slot) {
        _cleanup_(ledger_freep) Ledger *ledger = written_to(first);

        assert_true(counts_as_written(ledger, SLOT, first));
        assert_false(counts_as_written(ledger, SLOT, second));
        assert_false(counts_as_written(ledger, SLOT, (Card){ .guid = second.guid }));
        assert_true(counts_as_written(ledger, OTHER_SLOT, first));
        assert_true(counts_as_written(ledger, SLOT, first));
}

TEST(a_card_is_known_by_half_of_what_it_had) {
        _cleanup_(ledger_freep) Ledger *ledger = written_to(first);

        assert_true(counts_as_written(ledger, SLOT, (Card){}));
        assert_true(counts_as_written(ledger, SLOT, (Card){ .guid = first.guid }));
        assert_true(counts_as_written(ledger, SLOT, (Card){ .guid = "0000:0000:0000:0000" }));
        assert_true(counts_as_written(ledger, SLOT, (Card){ first.mac, second.guid }));
}

TEST(a_card_that_cannot_be_compared_is_spared_until_it_can) {
        _cleanup_(ledger_freep) Ledger *ledger = written_to((Card){ .mac = first.mac });

        assert_true(counts_as_written(ledger, SLOT, (Card){ .guid = second.guid }));
        assert_false(counts_as_written(ledger, SLOT, second));
}

TEST(an_entry_that_names_no_card_means_the_first_that_is_seen) {
        _cleanup_(ledger_freep) Ledger *ledger = written_to((Card){});

        assert_true(counts_as_written(ledger, SLOT, first));
        assert_false(counts_as_written(ledger, SLOT, second));
}

int main(void) {
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(a_write_belongs_to_the_card_and_not_to_the_slot),
                cmocka_unit_test(a_card_is_known_by_half_of_what_it_had),
                cmocka_unit_test(a_card_that_cannot_be_compared_is_spared_until_it_can),
                cmocka_unit_test(an_entry_that_names_no_card_means_the_first_that_is_seen),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}

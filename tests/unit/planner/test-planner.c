/* SPDX-License-Identifier: MIT */

/* Properties of the planner, the ledger and the engine, over random configurations and nodes.
 * SEEDS=FIRST-LAST in the environment runs other seeds. */

#include <stdio.h>

#include "host/link.h"
#include "tests/unit/planner/daemon.h"
#include "tests/unit/planner/generate.h"
#include "tests/unit/planner/kernel.h"
#include "tests/unit/unit.h"

#define NOTHING "version = 1;\n"
#define N_MOVES 3U

typedef struct Run {
        unsigned seed;
        Dice dice;
        Daemon *daemon;
        Strings first;
} Run;

static void expect_no(const Run *run, const char *failure) {
        if (!failure)
                return;

        FOREACH(line, run->daemon->log, run->daemon->n_log)
                fprintf(stderr, "%s\n", *line);
        fail_msg("seed %u: %s", run->seed, failure);
}

static void expect_state(const Run *run, const Strings *expected) {
        Arena *arena = run->daemon->arena;
        Strings now = kernel_describe(arena), differences = {};

        FOREACH(line, expected->items, expected->n)
                if (!strings_contain(&now, *line))
                        strings_add(arena, &differences, arena_printf(arena, "expected: %s", *line));
        FOREACH(line, now.items, now.n)
                if (!strings_contain(expected, *line))
                        strings_add(arena, &differences, arena_printf(arena, "found: %s", *line));

        expect_no(run, differences.n > 0 ? strings_join(arena, &differences, "\n") : NULL);
}

/* As `rdmactl plan` makes it: from the stored ledger, which knows nothing of the file in force. */
static void expect_empty_plan(const Run *run) {
        const Daemon *d = run->daemon;
        _cleanup_(ledger_freep) Ledger *ledger = ledger_new();
        _cleanup_(host_freep) Host *host = NULL;
        Error error;

        assert_int_equal(ledger_load(ledger, false, &error), 0);
        assert_int_equal(ledger_load(ledger, true, &error), 0);

        ObserveOptions options = plan_observe_options(d->applier.config.spec, ledger, d->arena);
        assert_int_equal(host_observe(&options, &host, &error), 0);

        _cleanup_(plan_freep) Plan *plan = plan_build(d->applier.config.spec, host, ledger);
        FOREACH(step, plan->steps, plan->n_steps)
                expect_no(run, arena_printf(d->arena, "a second plan has %s %s -> %s (%s)", step->kind->name,
                                            step->target, step->to, step->reason ?: "it could run"));
}

/* This asks the node, and not the kinds. */
static bool carries(const Link *link, const NetworkSpec *network) {
        const LinkAddress *address = link_address(link, &network->address);

        return address && address->prefix.length == network->prefix && link->up &&
               link->mtu >= network->mtu && MAX(link->vlan, 0) == network->vlan;
}

static void expect_converged(const Run *run) {
        const Spec *spec = run->daemon->applier.config.spec;

        FOREACH(network, spec->networks, spec->n_networks) {
                size_t n = 0;

                FOREACH(link, kernel->links, kernel->n_links)
                        n += carries(link, network);
                if (n != 1)
                        expect_no(run,
                                  arena_printf(run->daemon->arena, "%zu links carry %s", n, network->name));
        }
        expect_empty_plan(run);
}

static void apply(Run *run, const char *text) {
        expect_no(run, daemon_apply(run->daemon, text));
        expect_converged(run);
}

static const char *draw(Run *run) {
        return generate_configuration(&run->dice, run->daemon->arena);
}

static void remove_everything(Run *run) {
        apply(run, NOTHING);
        expect_state(run, &run->first);
        FOREACH(entry, run->daemon->applier.engine->ledger->entries,
                run->daemon->applier.engine->ledger->n_entries)
                expect_no(run, entry->written_for ? NULL : "the ledger keeps an entry");
}

static int stop(void **state) {
        if (*state)
                daemon_stop(TAKE_PTR(*state));
        kernel_halt();
        return 0;
}

static void for_each_seed(void **state, unsigned first, unsigned last, void (*property)(Run *run)) {
        const char *seeds = getenv("SEEDS");
        char *end;

        if (seeds) {
                first = (unsigned) strtoul(seeds, &end, 10);
                last = *end == '-' ? (unsigned) strtoul(end + 1, NULL, 10) : first;
        }

        for (unsigned seed = first; seed <= last; seed++) {
                Run run = { seed, .dice = { seed } };

                kernel_boot(&run.dice);
                *state = run.daemon = daemon_start();
                run.first = kernel_describe(run.daemon->arena);
                property(&run);
                remove_everything(&run);
                (void) stop(state);
        }
}

static void converge_once(Run *run) {
        const char *text = draw(run);

        apply(run, text);

        unsigned n_changes = run->daemon->n_changes;
        expect_no(run, daemon_restart(run->daemon));
        apply(run, text);
        expect_no(run, run->daemon->n_changes == n_changes ? NULL : "the same file has changed something");
}

TEST(any_configuration_converges_and_then_changes_nothing) {
        for_each_seed(state, 1, 10, converge_once);
}

static void move_about(Run *run) {
        for (unsigned i = 0; i < N_MOVES; i++) {
                apply(run, draw(run));
                if (one_in(&run->dice, 4))
                        expect_no(run, daemon_restart(run->daemon));
                if (one_in(&run->dice, 4)) {
                        expect_no(run, daemon_see_hot_plug(run->daemon));
                        expect_converged(run);
                }
        }
}

TEST(any_configuration_is_reached_from_any_other) {
        for_each_seed(state, 101, 115, move_about);
}

static void try_and_undo(Run *run) {
        apply(run, draw(run));

        Strings before = kernel_describe(run->daemon->arena);
        expect_no(run, daemon_try_and_undo(run->daemon, draw(run)));
        expect_converged(run);
        expect_state(run, &before);
}

TEST(an_apply_that_is_undone_leaves_the_node_as_it_was) {
        for_each_seed(state, 201, 208, try_and_undo);
}

static void try_and_crash(Run *run) {
        apply(run, draw(run));

        Strings before = kernel_describe(run->daemon->arena);
        const char *text = draw(run);
        expect_no(run, daemon_try_and_crash(run->daemon, text, 1 + roll(&run->dice, 16)));
        expect_converged(run);
        expect_state(run, &before);
}

TEST(an_apply_that_is_cut_short_leaves_the_node_as_it_was) {
        for_each_seed(state, 301, 308, try_and_crash);
}

/* The rest are moves that few seeds come upon. */

#define BOND(members) \
        NOTHING "bonds = ( { name = \"b\"; mode = \"balance-xor\"; members = [" members "]; } );"
#define NETWORK(name, host, netdev, keys)                                           \
        "{ name = \"" name "\"; subnet = \"10.0.0.0/24\"; address = \"10.0.0." host \
        "\"; port = { netdev = \"" netdev "\"; }; " keys " },"

static void leave_bond_with_other_mtu(Run *run) {
        apply(run, BOND("\"eth1\"") "networks = (" NETWORK("a", "1", "b", "mtu = 9000;") ");");
        apply(run, NOTHING "networks = (" NETWORK("a", "1", "eth1", "mtu = 4200;") ");");
}

TEST(a_member_goes_back_to_its_own_mtu) {
        for_each_seed(state, 1, 1, leave_bond_with_other_mtu);
}

static void leave_bond_with_tos(Run *run) {
        const char *both = BOND("\"eth2\", \"eth3\"") "networks = (" NETWORK("a", "1", "b",
                                                                             "dscp = 26;") ");";

        apply(run, both);
        apply(run, BOND("\"eth3\"") "networks = (" NETWORK("a", "1", "b", "dscp = 26;") ");");
        apply(run, both);
        apply(run, BOND("\"eth3\"") "networks = (" NETWORK("a", "1", "b", "dscp = 26;")
                           NETWORK("c", "2", "eth2", "dscp = 48;") ");");
}

TEST(a_port_that_leaves_a_bond_loses_its_tos) {
        for_each_seed(state, 1, 1, leave_bond_with_tos);
}

static void take_over_with_two_addresses(Run *run) {
        apply(run, NOTHING "networks = (" NETWORK("a", "1", "eth5", "takeover = true;")
                           NETWORK("c", "2", "eth5", "takeover = true;") ");");
}

TEST(two_addresses_in_one_subnet_go_together) {
        for_each_seed(state, 1, 1, take_over_with_two_addresses);
}

static void use_vlan_of_former_member(Run *run) {
        uint32_t parent = host_link(kernel, "eth2")->ifindex;

        assert_int_equal(link_add_vlan("theirs", parent, 9, NULL), 0);
        run->first = kernel_describe(run->daemon->arena);

        apply(run, BOND("\"eth2\""));
        apply(run, NOTHING "networks = (" NETWORK("a", "1", "eth2", "vlan = 9;") ");");
}

TEST(a_vlan_is_not_put_back_up_on_a_link_that_is_down) {
        for_each_seed(state, 1, 1, use_vlan_of_former_member);
}

int main(void) {
        const struct CMUnitTest tests[] = {
                cmocka_unit_test_teardown(any_configuration_converges_and_then_changes_nothing, stop),
                cmocka_unit_test_teardown(any_configuration_is_reached_from_any_other, stop),
                cmocka_unit_test_teardown(an_apply_that_is_undone_leaves_the_node_as_it_was, stop),
                cmocka_unit_test_teardown(an_apply_that_is_cut_short_leaves_the_node_as_it_was, stop),
                cmocka_unit_test_teardown(a_member_goes_back_to_its_own_mtu, stop),
                cmocka_unit_test_teardown(a_port_that_leaves_a_bond_loses_its_tos, stop),
                cmocka_unit_test_teardown(two_addresses_in_one_subnet_go_together, stop),
                cmocka_unit_test_teardown(a_vlan_is_not_put_back_up_on_a_link_that_is_down, stop),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}

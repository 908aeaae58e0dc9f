/* SPDX-License-Identifier: MIT */

/* The input is a range, and a CSV file. A range comes round after as many texts as it has counted, and each
 * row of a file that is accepted is found by its name and by its addresses. */

#include "config/csv.h"
#include "config/document.h"
#include "config/range.h"
#include "config/rows.h"
#include "tests/fuzz/fuzz.h"

#define EXPANSION_MAX 512U

static char networks_text[] =
        "networks = ( { name = \"a\"; subnet = \"10.0.0.0/8\"; }, { name = \"b\"; subnet = \"fd00::/64\"; },"
        "             { name = \"ib\"; link = \"infiniband\"; } );";

static void expand(const char *pattern, Arena *arena) {
        const Value *value = value_add_string(arena, NULL, "name", pattern, (Location){ "range", 1 });
        Reader reader = { .arena = arena, .error = &(Error){} };
        RangeText first, text;
        AddressRange addresses;
        Address address;
        Range range;

        if (!read_range(&reader, value, &range))
                return;

        require(range.count > 0);
        range_next(&range, &first);
        require(!strchr(first.text, '['));
        for (uint64_t i = 0; i < MIN(range.count, EXPANSION_MAX); i++)
                range_next(&range, &text);
        require(range.count > EXPANSION_MAX || streq(first.text, text.text));

        if (!read_address_range(&reader, value, range.count, &addresses))
                return;
        for (uint64_t i = 0; i < MIN(range.count, EXPANSION_MAX); i++)
                require(address_range_next(&reader, &addresses, &address) || reader.failed);
}

static const Networks *fixed_networks(void) {
        static Networks networks;
        static Reader reader;

        if (!reader.arena) {
                Source source = { SOURCE_CONFIG, (char *) "fixed.conf", networks_text,
                                  .size = strlen(networks_text) };

                reader.arena = arena_new();
                require(read_networks(&reader, value_member(source_parse(&reader, &source), "networks"),
                                      &networks));
        }
        return &networks;
}

static void check_roster(const Roster *roster) {
        FOREACH(node, roster->nodes, roster->n_nodes) {
                require(node == roster->nodes || node[-1].id < node->id);
                require(node_name_is_valid(roster_string(roster, node->name)));
                require(roster_find(roster, roster_string(roster, node->name)) == node);

                for (size_t i = 0; i < roster->n_networks; i++) {
                        const Endpoint *endpoint = node_endpoint(roster, node, i);

                        if (endpoint && endpoint->addressing == ADDRESSING_STATIC)
                                require(roster_find(roster, ADDRESS_TEXT(&endpoint->address)) == node);
                }
        }
}

static void read_csv(const Source *source, Arena *arena) {
        Value *rows = value_add(arena, NULL, "nodes", VALUE_LIST, (Location){ source->path, 1 });
        _cleanup_(roster_builder_freep) RosterBuilder *builder = NULL;
        Error error = {};
        Reader reader = { .arena = arena, .error = &error };
        Roster roster;

        if (csv_read_rows(&reader, source, fixed_networks(), rows))
                builder = read_rows(&reader, rows, fixed_networks(), arena, &roster);

        require(!builder == reader.failed);
        if (builder)
                check_roster(&roster);
        else
                require(startswith(error.message, source->path));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        char *text = memcpy(arena_alloc(arena, size + 1), data, size);

        expand(text, arena);
        read_csv(&(Source){ SOURCE_CSV, (char *) "n.csv", text, .size = size }, arena);
        return 0;
}

/* SPDX-License-Identifier: MIT */

/* A summary that is accepted is short, and is accepted again once it has been written out. */

#include "model/summary.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
        _cleanup_json_ json_t *json = json_loadb((const char *) data, size, 0, NULL);
        _cleanup_(arena_freep) Arena *arena = arena_new();
        Summary summary;
        Error error;

        if (summary_from_json(json, arena, &summary, &error) < 0)
                return 0;

        _cleanup_json_ json_t *written = summary_to_json(&summary);
        require(json_dumpb(written, NULL, 0, JSON_COMPACT) <= SUMMARY_JSON_MAX);
        require(summary_from_json(written, arena, &summary, &error) == 0);
        return 0;
}

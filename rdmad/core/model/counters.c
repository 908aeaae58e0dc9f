/* SPDX-License-Identifier: MIT */

#include "model/counters.h"

const Field flaps_fields[] = {
        FIELD(Flaps, device, NAME, .text = TEXT_LABEL),
        FIELD(Flaps, port, U32),
        FIELD(Flaps, count, U32),
        FIELD(Flaps, since, I64),
        FIELD(Flaps, index, I32),
        {},
};

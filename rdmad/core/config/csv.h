/* SPDX-License-Identifier: MIT */
#pragma once

#include "config/networks.h"
#include "config/sources.h"

/* Appends the rows of a CSV file to the list `rows`, as the groups that "nodes" would hold. */
bool csv_read_rows(Reader *reader, const Source *source, const Networks *networks, Value *rows);

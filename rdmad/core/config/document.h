/* SPDX-License-Identifier: MIT */
#pragma once

#include "config/reader.h"
#include "config/sources.h"

/* Parses the main file and its drop-ins into one group: lists append, groups merge, and of anything else
 * the last one counts. "nodes_file" comes out as a list. NULL on failure. */
const Value *document_read(Reader *reader, const Sources *sources);

/* One file in that syntax, whatever its keys. NULL on failure. */
Value *source_parse(Reader *reader, const Source *source);

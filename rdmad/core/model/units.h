/* SPDX-License-Identifier: MIT */
#pragma once

/* Speeds, versions and lists of CPUs, as people write them. */

#include "base/alloc.h"
#include "base/text.h"

#define CPUS_MAX 8192U

/* "400G", "2.5 Gb/s", "100GbE" or "1000M", in Mb/s; or -EINVAL. */
int32_t speed_parse(const char *text);
ShortText speed_to_text(int32_t mbps);
#define SPEED_TEXT(mbps) (speed_to_text(mbps).text)

/* "32GT/s" or "2.5 GT/s PCIe", in MT/s; or -EINVAL. */
int32_t transfer_rate_parse(const char *text);

/* It compares only as many parts as `bound` has, so 28.39.1002 equals 28.39. */
int version_compare(const char *version, const char *bound);

/* A demand is a version, which one of >=, <=, >, < and = may precede. */
bool version_demand_is_valid(const char *demand);
bool version_meets(const char *version, const char *demand);

typedef struct Cpus {
        uint32_t *items; /* ascending, each once */
        size_t n;
} Cpus;

/* "0-3,8". Empty if the text is no such list. */
Cpus cpus_parse(const char *text, Arena *arena);
const char *cpus_to_text(const Cpus *cpus, Arena *arena);
bool cpus_contain(const Cpus *cpus, uint32_t cpu);

/* SPDX-License-Identifier: MIT */
#pragma once

/* What is wrong with a node, live or from a snapshot: the one call behind `doctor` and `explain`. */

#include "rdmactl/cli/view.h"
#include "rdmactl/doctor/finding.h"
#include "rdmactl/doctor/options.h"

/* As view_load(), with all that the checks need. A snapshot is compared with its own configuration, unless
 * --config names another. */
int doctor_view_load(View *view, const Args *args, Error *error);

/* Collects the evidence, or takes it from the snapshot, and runs every check. The result lives in the arena
 * of `args`, and points into the View. It fails for an unknown profile, process or unit. */
int doctor_examine(const View *view, const Args *args, const DoctorOptions *options, Diagnosis *ret,
                   Error *error);

/* The "evidence" of a snapshot: enough for any profile that is installed, and for those in `options`. */
int doctor_record(const View *view, const Args *args, const DoctorOptions *options, json_t **ret,
                  Error *error);

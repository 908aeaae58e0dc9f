/* SPDX-License-Identifier: MIT */
#pragma once

#include "rdmactl/verb.h"

extern const Verb status_verb;
extern const Verb devices_verb;
extern const Verb init_verb;
extern const Verb check_verb;
extern const Verb plan_verb;
extern const Verb apply_verb;
extern const Verb confirm_verb;
extern const Verb rollback_verb;
extern const Verb wait_verb;
extern const Verb nodes_verb;
extern const Verb snapshot_verb;
extern const Verb monitor_verb;

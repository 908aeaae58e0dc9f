/* SPDX-License-Identifier: MIT */
#pragma once

#include "rdmactl/doctor/doctor.h"

/* Adds the checks peer.unreachable and peer.differs. Unlike doctor's others, they send traffic. */
void diagnose_peers(const View *view, Arena *arena, Diagnosis *diagnosis);

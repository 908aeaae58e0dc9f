/* SPDX-License-Identifier: MIT */
#pragma once

/* The guard: who and what a step would disturb. */

#include "plan/step.h"

/* Fills in Step.users and Step.harms. */
void step_find_users(Step *step, const Plan *plan, const Host *host);

/* Whether RDMA has connections or listeners on the link, or may have. */
bool link_is_in_use(const Link *link, const Plan *plan, const Host *host);

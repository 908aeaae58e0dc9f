/* SPDX-License-Identifier: MIT */
#pragma once

/* What the kinds of DCB share. */

#include "plan/kind.h"

/* As want(). It also objects if the link's firmware will not let the host change the setting. */
void want_dcb(Wants *w, const Attachment *at, const char *target, const char *value);

/* "host", "firmware" or NULL. */
const char *link_wanted_dcbx(const Host *host, const NetworkSpec *network, const Link *link);

/* For pause and ETS, which some drivers change without a flap. */
void qos_assess(Step *step, const Plan *plan, const Host *host);
void dcb_assess(Step *step, const Plan *plan, const Host *host);

/* Adds the likely cause to the error of a write that the driver has refused, and returns `result`. */
int dcb_explain(const Link *link, int result, Error *error);

/* The priorities that rdmad gives PFC on a link, for all of its networks; or -1. */
int32_t link_wanted_pfc(const Wants *w, const char *link);

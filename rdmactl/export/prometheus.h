/* SPDX-License-Identifier: MIT */
#pragma once

/* Readiness, drift and findings in Prometheus's text format. Every metric is a gauge, and what is unknown
 * has no sample. Reasons stay out of the labels, as each new wording would start a series. */

#include "rdmactl/doctor/doctor.h"

void prometheus_print(const View *view, const Diagnosis *diagnosis, const Args *args);

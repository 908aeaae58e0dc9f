/* SPDX-License-Identifier: MIT */
#pragma once

/* Answers probes. It returns once it has had a request and has fallen idle; the process must then end, as
 * that alone closes the devices. It logs its failures. */
int responder_run(void);

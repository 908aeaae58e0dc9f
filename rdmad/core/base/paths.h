/* SPDX-License-Identifier: MIT */
#pragma once

#define CONFIG_DIRECTORY "/etc/rdmad"
#define CONFIG_FILE CONFIG_DIRECTORY "/rdmad.conf"
#define NOT_CONFIGURED "nothing is configured in " CONFIG_FILE

#define RUN_DIRECTORY "/run/rdmad"       /* lasts for one boot */
#define STATE_DIRECTORY "/var/lib/rdmad" /* outlives a reboot */

#define HOST_FILE RUN_DIRECTORY "/host.json"

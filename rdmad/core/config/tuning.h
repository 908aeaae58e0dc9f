/* SPDX-License-Identifier: MIT */
#pragma once

#include "config/network.h"
#include "config/reader.h"

/* Fills in what `lossless` stands for, and checks the keys of `qos` and `ethtool` against each other. */
bool network_complete_tuning(Reader *reader, Network *network);

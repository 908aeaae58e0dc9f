/* SPDX-License-Identifier: MIT */
#pragma once

#define BUS_NAME "org.rdmad1"
#define BUS_PATH "/org/rdmad1"
#define BUS_NODES BUS_NAME ".Nodes"
#define BUS_MANAGER BUS_NAME ".Manager"
#define BUS_ETCD BUS_NAME ".Etcd"

/* The members of the structures in Learn. */
#define LEARN_ENDPOINT "sayayi"
#define LEARN_NODE "syyia(" LEARN_ENDPOINT ")"

#define BUS_ERROR_NO_SUCH_NODE BUS_NAME ".Error.NoSuchNode"
#define BUS_ERROR_NO_PATH BUS_NAME ".Error.NoPath"
#define BUS_ERROR_NOT_READY BUS_NAME ".Error.NotReady"
#define BUS_ERROR_BUSY BUS_NAME ".Error.Busy"
#define BUS_ERROR_STALE BUS_NAME ".Error.Stale"
#define BUS_ERROR_INVALID_CONFIG BUS_NAME ".Error.InvalidConfig"
#define BUS_ERROR_NEEDS_FORCE BUS_NAME ".Error.NeedsForce"

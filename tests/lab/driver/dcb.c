/* When a bond makes one RDMA device of a card's two functions. */

/* PFC, ETS, the DSCP map and the DCBX mode, with the rules of mlx5's en_dcbnl.c, bnxt_dcb.c and
 * ice_dcb_nl.c. */

#include "labnic.h"

#define MLX5_CABLE_DEFAULT 7
#define MLX5_CABLE_LIMIT 1000
#define BNXT_CLASSES 3
#define BNXT_LOSSLESS_CLASSES 1

/* What ice answers in place of an errno. */
#define ICE_UNCHANGED 1
#define ICE_CHANGED 2

static void reset_ets(struct lab_function *f, bool class_is_priority) {
        struct ieee_ets *ets = &f->dcb.ets;

        memset(ets, 0, sizeof(*ets));
        for (int i = 0; i < PRIORITIES && lab_personality != LAB_BNXT; i++) {
                ets->prio_tc[i] = class_is_priority ? i : 0;
                ets->tc_tsa[i] = lab_personality == LAB_MLX5 ? IEEE_8021QAZ_TSA_VENDOR
                                                             : IEEE_8021QAZ_TSA_ETS;
        }
        if (lab_personality == LAB_MLX5)
                swap(ets->prio_tc[0], ets->prio_tc[1]);
        if (lab_personality == LAB_ICE)
                ets->tc_tx_bw[0] = 100;
}

void lab_dcb_set_agent(struct lab_function *f, bool runs) {
        f->switches.lldp_agent = runs;
        if (lab_personality != LAB_MLX5)
                f->dcb.dcbx = DCB_CAP_DCBX_VER_IEEE | (runs ? DCB_CAP_DCBX_LLD_MANAGED : DCB_CAP_DCBX_HOST);
}

void lab_dcb_reset(struct lab_function *f) {
        f->dcb = (struct lab_dcb){ .dcbx = DCB_CAP_DCBX_VER_CEE | DCB_CAP_DCBX_VER_IEEE,
                                   .cable = lab_personality == LAB_MLX5 ? MLX5_CABLE_DEFAULT : 0 };
        memset(f->dcb.dscp, UNMAPPED, sizeof(f->dcb.dscp));
        reset_ets(f, lab_personality == LAB_MLX5);
        lab_dcb_set_agent(f, f->switches.lldp_agent);
}

/* Whether a write does not happen, and what it then returns. */
static bool write_blocked(const struct lab_function *f, int *result) {
        *result = -(int) f->switches.dcb_error;
        if ((f->dcb.dcbx & DCB_CAP_DCBX_LLD_MANAGED) ||
            (lab_personality == LAB_ICE && netif_is_bond_slave(f->netdev)))
                *result = -EINVAL;
        return *result < 0 || f->switches.dcb_ignored;
}

static void reopen_if_ice(struct net_device *netdev) {
        if (lab_personality == LAB_ICE && netif_running(netdev)) {
                dev_close(netdev);
                (void) dev_open(netdev, NULL);
        }
}

static int get_ets(struct net_device *netdev, struct ieee_ets *ets) {
        *ets = lab_netdev_function(netdev)->dcb.ets;
        ets->ets_cap = lab_personality == LAB_BNXT ? BNXT_CLASSES : PRIORITIES;
        return 0;
}

static bool ets_valid(const struct ieee_ets *ets) {
        int classes = lab_personality == LAB_BNXT ? BNXT_CLASSES : PRIORITIES, sum = 0;
        bool shared = false, starved = false;

        for (int i = 0; i < PRIORITIES; i++) {
                bool is_shared = ets->tc_tsa[i] == IEEE_8021QAZ_TSA_ETS;

                if (ets->prio_tc[i] >= classes || (i >= classes && ets->tc_tsa[i]) ||
                    (lab_personality == LAB_BNXT && ets->tc_tsa[i] && !is_shared))
                        return false;
                shared |= is_shared;
                starved |= is_shared && ets->tc_tx_bw[i] == 0;
                sum += is_shared ? ets->tc_tx_bw[i] : 0;
        }
        return lab_personality == LAB_BNXT ? sum < 100 || (sum == 100 && !starved) : !shared || sum == 100;
}

static bool trusts_dscp(const struct lab_function *f) {
        return memchr_inv(f->dcb.dscp, UNMAPPED, sizeof(f->dcb.dscp));
}

static int set_ets(struct net_device *netdev, struct ieee_ets *ets) {
        struct lab_function *f = lab_netdev_function(netdev);
        int r;

        if (write_blocked(f, &r))
                return r;
        if (!ets_valid(ets))
                return -EINVAL;

        if (lab_personality == LAB_ICE && trusts_dscp(f))
                memcpy(ets->prio_tc, f->dcb.ets.prio_tc, PRIORITIES);
        f->dcb.ets = *ets;
        f->dcb.ets_written = true;
        if (lab_personality == LAB_BNXT)
                lab_netdev_blink(f, false);
        reopen_if_ice(netdev);
        return 0;
}

static int get_pfc(struct net_device *netdev, struct ieee_pfc *pfc) {
        pfc->pfc_cap = lab_personality == LAB_BNXT ? BNXT_LOSSLESS_CLASSES : PRIORITIES;
        pfc->pfc_en = lab_netdev_function(netdev)->dcb.pfc_enabled;
        pfc->delay = lab_netdev_function(netdev)->dcb.cable;
        return 0;
}

static bool bnxt_takes_pfc(const struct lab_function *f, u8 priorities) {
        u8 classes = 0;

        for (int i = 0; i < PRIORITIES; i++)
                if (priorities & BIT(i))
                        classes |= BIT(f->dcb.ets.prio_tc[i]);
        return f->dcb.ets_written && hweight8(classes) <= BNXT_LOSSLESS_CLASSES;
}

static int set_pfc(struct net_device *netdev, struct ieee_pfc *pfc) {
        struct lab_function *f = lab_netdev_function(netdev);
        bool changes = f->dcb.pfc_enabled != pfc->pfc_en;
        int r;

        f->counters.pfc_writes++;
        if (write_blocked(f, &r))
                return r;
        if (lab_personality == LAB_BNXT && !bnxt_takes_pfc(f, pfc->pfc_en))
                return -EINVAL;

        f->dcb.pfc_enabled = pfc->pfc_en;
        if (lab_personality == LAB_BNXT ||
            (lab_personality == LAB_MLX5 && pfc->delay && pfc->delay < MLX5_CABLE_LIMIT))
                f->dcb.cable = pfc->delay;
        if (lab_personality == LAB_MLX5 && changes) {
                f->tuning.pause.rx_pause = f->tuning.pause.tx_pause = 0;
                lab_netdev_blink(f, true);
        }
        if (changes)
                reopen_if_ice(netdev);
        return 0;
}

static bool app_valid(const struct dcb_app *app) {
        return app->selector == IEEE_8021QAZ_APP_SEL_DSCP && app->protocol < DSCP_VALUES &&
               app->priority < PRIORITIES;
}

static int set_app(struct net_device *netdev, struct dcb_app *app) {
        struct lab_function *f = lab_netdev_function(netdev);
        struct dcb_app old = *app;
        bool is_first = !trusts_dscp(f);
        int r;

        if (!app_valid(app))
                return -EINVAL;
        if (write_blocked(f, &r))
                return r;

        /* On mlx5 a new entry replaces the old one. bnxt keeps both. */
        old.priority = f->dcb.dscp[app->protocol];
        if (old.priority != UNMAPPED && lab_personality == LAB_ICE)
                return -EINVAL;
        if (old.priority != UNMAPPED && lab_personality == LAB_MLX5)
                dcb_ieee_delapp(netdev, &old);

        r = dcb_ieee_setapp(netdev, app);
        if (r < 0)
                return r;

        f->dcb.dscp[app->protocol] = app->priority;
        if (lab_personality != LAB_ICE)
                return 0;
        if (is_first)
                reset_ets(f, true);
        reopen_if_ice(netdev);
        return app->priority == app->protocol / 8 && !is_first ? ICE_UNCHANGED : 0;
}

static int delete_app(struct net_device *netdev, struct dcb_app *app) {
        struct lab_function *f = lab_netdev_function(netdev);
        int r;

        if (!app_valid(app))
                return -EINVAL;
        if (write_blocked(f, &r))
                return r;

        r = dcb_ieee_delapp(netdev, app);
        if (r < 0)
                return r;

        f->dcb.dscp[app->protocol] = UNMAPPED;
        if (lab_personality != LAB_ICE)
                return 0;
        if (!trusts_dscp(f)) {
                reset_ets(f, false);
                f->dcb.pfc_enabled = 0;
        }
        reopen_if_ice(netdev);
        return ICE_CHANGED;
}

static u8 get_dcbx(struct net_device *netdev) {
        return lab_netdev_function(netdev)->dcb.dcbx;
}

/* On mlx5, mode 0 hands control to the firmware, and any other must claim it for the host. The others change
 * hands only with their agent. Returns 1 to refuse. */
static u8 set_dcbx(struct net_device *netdev, u8 mode) {
        struct lab_function *f = lab_netdev_function(netdev);
        int r;

        if (lab_personality != LAB_MLX5)
                return lab_personality == LAB_ICE || mode != f->dcb.dcbx;
        if ((mode & DCB_CAP_DCBX_LLD_MANAGED) || (mode && !(mode & DCB_CAP_DCBX_HOST)))
                return 1;
        if (!write_blocked(f, &r))
                f->dcb.dcbx = mode ? mode : f->dcb.dcbx & ~DCB_CAP_DCBX_HOST;
        return r < 0;
}

const struct dcbnl_rtnl_ops lab_dcb_ops = {
        .ieee_getets = get_ets,
        .ieee_setets = set_ets,
        .ieee_getpfc = get_pfc,
        .ieee_setpfc = set_pfc,
        .ieee_setapp = set_app,
        .ieee_delapp = delete_app,
        .getdcbx = get_dcbx,
        .setdcbx = set_dcbx,
};

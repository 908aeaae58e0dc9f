/* PFC, the DSCP map and the DCBX mode. */

#include "labnic.h"

#define DSCP_VALUES 64

/* Whether a switch keeps a write from happening, and what the write then returns. */
static bool write_blocked(const struct lab_function *f, int *result) {
        *result = -(int) f->switches.dcb_error;
        return f->switches.dcb_error || f->switches.dcb_ignored;
}

static int get_pfc(struct net_device *netdev, struct ieee_pfc *pfc) {
        pfc->pfc_cap = IEEE_8021QAZ_MAX_TCS;
        pfc->pfc_en = lab_netdev_function(netdev)->pfc_enabled;
        return 0;
}

static int set_pfc(struct net_device *netdev, struct ieee_pfc *pfc) {
        struct lab_function *f = lab_netdev_function(netdev);
        int r;

        f->counters.pfc_writes++;
        if (!write_blocked(f, &r))
                f->pfc_enabled = pfc->pfc_en;
        return r;
}

static bool app_valid(const struct dcb_app *app) {
        return app->selector == IEEE_8021QAZ_APP_SEL_DSCP && app->protocol < DSCP_VALUES &&
               app->priority < IEEE_8021QAZ_MAX_TCS;
}

static int set_app(struct net_device *netdev, struct dcb_app *app) {
        struct dcb_app old = *app;
        u8 priorities;
        int r;

        if (!app_valid(app))
                return -EINVAL;
        if (write_blocked(lab_netdev_function(netdev), &r))
                return r;

        /* A DSCP value has one priority, so a new entry replaces the old one. */
        priorities = dcb_ieee_getapp_mask(netdev, app);
        if (priorities) {
                old.priority = __ffs(priorities);
                dcb_ieee_delapp(netdev, &old);
        }
        return dcb_ieee_setapp(netdev, app);
}

static int delete_app(struct net_device *netdev, struct dcb_app *app) {
        int r;

        if (!app_valid(app))
                return -EINVAL;
        if (write_blocked(lab_netdev_function(netdev), &r))
                return r;
        return dcb_ieee_delapp(netdev, app);
}

static u8 get_dcbx(struct net_device *netdev) {
        return lab_netdev_function(netdev)->dcbx;
}

/* Mode 0 hands control to the firmware; any other must claim it for the host. Returns 1 to refuse. */
static u8 set_dcbx(struct net_device *netdev, u8 mode) {
        struct lab_function *f = lab_netdev_function(netdev);
        int r;

        if ((mode & DCB_CAP_DCBX_LLD_MANAGED) || (mode && !(mode & DCB_CAP_DCBX_HOST)))
                return 1;
        if (!write_blocked(f, &r))
                f->dcbx = mode ? mode : f->dcbx & ~DCB_CAP_DCBX_HOST;
        return r < 0;
}

const struct dcbnl_rtnl_ops lab_dcb_ops = {
        .ieee_getpfc = get_pfc,
        .ieee_setpfc = set_pfc,
        .ieee_setapp = set_app,
        .ieee_delapp = delete_app,
        .getdcbx = get_dcbx,
        .setdcbx = set_dcbx,
};

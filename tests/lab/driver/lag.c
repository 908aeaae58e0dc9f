/* When a bond makes one RDMA device of a card's two functions. */

#include <net/bonding.h>

#include "labnic.h"

struct net_device *lab_lag_bond_rcu(struct net_device *member) {
        struct net_device *master = netdev_master_upper_dev_get_rcu(member);

        return master && netif_is_bond_master(master) ? master : NULL;
}

/* The core gives a bond's GIDs only to a port whose netdev is an active member. */
struct net_device *lab_lag_port_netdev_rcu(struct net_device *member) {
        struct net_device *bond = lab_lag_bond_rcu(member);
        struct net_device *active = bond ? bond_option_active_slave_get_rcu(netdev_priv(bond)) : NULL;

        return active ? active : member;
}

static bool function_can_join(const struct lab_function *f) {
        return lab_personality == LAB_MLX5 && f && f->netdev && f->roce && !f->stopped &&
               !f->switches.infiniband && !f->switches.lag_refused;
}

static bool bond_qualifies(const struct bonding *bond) {
        int mode = BOND_MODE(bond);

        return bond->slave_cnt == FUNCTIONS_PER_CARD &&
               (mode == BOND_MODE_ACTIVEBACKUP || mode == BOND_MODE_XOR || mode == BOND_MODE_8023AD);
}

bool lab_lag_wanted(const struct lab_card *card) {
        struct net_device *bond;
        bool wanted;

        if (!function_can_join(card->functions[0]) || !function_can_join(card->functions[1]))
                return false;

        rtnl_lock();
        bond = netdev_master_upper_dev_get(card->functions[0]->netdev);
        wanted = bond && netif_is_bond_master(bond) &&
                 bond == netdev_master_upper_dev_get(card->functions[1]->netdev) &&
                 bond_qualifies(netdev_priv(bond));
        rtnl_unlock();
        return wanted;
}

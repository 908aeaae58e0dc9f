/* A function's Ethernet interface. */

#include <linux/etherdevice.h>

#include "labnic.h"

#define MAX_MTU 9978

static void set_carrier(struct net_device *netdev) {
        struct lab_function *f = lab_netdev_function(netdev);

        if (netif_running(netdev) && f->switches.carrier && lab_link_speed(f) > 0)
                netif_carrier_on(netdev);
        else {
                f->counters.link_downs += netif_carrier_ok(netdev);
                netif_carrier_off(netdev);
        }
}

/* A driver drops carrier while it rebuilds its queues, though the link on the wire stays. */
void lab_netdev_blink(struct lab_function *f, bool on_the_wire) {
        f->counters.link_downs += on_the_wire && netif_carrier_ok(f->netdev);
        netif_carrier_off(f->netdev);
        set_carrier(f->netdev);
}

static int change_mtu(struct net_device *netdev, int mtu) {
        WRITE_ONCE(netdev->mtu, mtu);
        lab_netdev_blink(lab_netdev_function(netdev), false);
        return 0;
}

static int open_or_stop(struct net_device *netdev) {
        set_carrier(netdev);
        return 0;
}

static netdev_tx_t transmit(struct sk_buff *skb, struct net_device *netdev) {
        netdev->stats.tx_dropped++;
        dev_kfree_skb_any(skb);
        return NETDEV_TX_OK;
}

static const struct net_device_ops netdev_ops = {
        .ndo_open = open_or_stop,
        .ndo_stop = open_or_stop,
        .ndo_start_xmit = transmit,
        .ndo_set_mac_address = eth_mac_addr,
        .ndo_validate_addr = eth_validate_addr,
        .ndo_change_mtu = change_mtu,
        .ndo_set_vf_mac = lab_vf_set_mac,
        .ndo_set_vf_trust = lab_vf_set_trust,
        .ndo_get_vf_config = lab_vf_get_config,
};

int lab_netdev_create(struct lab_function *f) {
        /* From the range that RFC 7042 keeps for documentation. */
        const u8 mac[ETH_ALEN] = { 0x00, 0x00, 0x5e, 0x00, 0x53, lab_serial_number(f->index) };
        struct net_device *netdev = alloc_etherdev(sizeof(struct lab_function *));
        int r;

        if (!netdev)
                return -ENOMEM;
        *(struct lab_function **) netdev_priv(netdev) = f;
        if (f->physical)
                snprintf(netdev->name, sizeof(netdev->name), "lab%uv%u", f->physical->index,
                         f->index / FUNCTIONS_PER_CARD - CARDS);
        else
                snprintf(netdev->name, sizeof(netdev->name), "lab%u", f->index);
        SET_NETDEV_DEV(netdev, &f->pci->dev);
        eth_hw_addr_set(netdev, is_valid_ether_addr(f->as_vf.mac) ? f->as_vf.mac : mac);
        netdev->hw_features = NETIF_F_LRO | NETIF_F_RXCSUM;
        netdev->features = NETIF_F_RXCSUM;
        netdev->priv_flags |= IFF_LIVE_ADDR_CHANGE;
        netdev->max_mtu = MAX_MTU;
        netdev->netdev_ops = &netdev_ops;
        netdev->ethtool_ops = &lab_ethtool_ops;
        netdev->dcbnl_ops = f->physical ? NULL : &lab_dcb_ops;
        lab_dcb_reset(f);
        lab_ethtool_reset(f);
        netif_carrier_off(netdev);

        r = register_netdev(netdev);
        if (r < 0) {
                free_netdev(netdev);
                return r;
        }
        f->netdev = netdev;
        return 0;
}

void lab_netdev_destroy(struct lab_function *f) {
        unregister_netdev(f->netdev);
        free_netdev(f->netdev);
        f->netdev = NULL;
}

void lab_netdev_update_carrier(struct lab_function *f) {
        set_carrier(f->netdev);
}

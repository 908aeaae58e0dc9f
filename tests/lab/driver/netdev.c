/* A function's Ethernet interface. */

#include <linux/etherdevice.h>
#include <linux/ethtool.h>

#include "labnic.h"

#define MAX_MTU 9978

static void set_carrier(struct net_device *netdev) {
        if (netif_running(netdev) && lab_netdev_function(netdev)->switches.carrier)
                netif_carrier_on(netdev);
        else
                netif_carrier_off(netdev);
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

static int get_link_settings(struct net_device *netdev, struct ethtool_link_ksettings *settings) {
        bool up = netif_carrier_ok(netdev);

        settings->base.speed = up ? SPEED_100000 : SPEED_UNKNOWN;
        settings->base.duplex = up ? DUPLEX_FULL : DUPLEX_UNKNOWN;
        settings->base.port = PORT_DA;
        return 0;
}

static const struct net_device_ops netdev_ops = {
        .ndo_open = open_or_stop,
        .ndo_stop = open_or_stop,
        .ndo_start_xmit = transmit,
        .ndo_set_mac_address = eth_mac_addr,
        .ndo_validate_addr = eth_validate_addr,
};

static const struct ethtool_ops ethtool_ops = {
        .get_link = ethtool_op_get_link,
        .get_link_ksettings = get_link_settings,
};

int lab_netdev_create(struct lab_function *f) {
        /* From the range that RFC 7042 keeps for documentation. */
        const u8 mac[ETH_ALEN] = { 0x00, 0x00, 0x5e, 0x00, 0x53, lab_serial_number(f->index) };
        struct net_device *netdev = alloc_etherdev(sizeof(struct lab_function *));
        int r;

        if (!netdev)
                return -ENOMEM;
        *(struct lab_function **) netdev_priv(netdev) = f;
        snprintf(netdev->name, sizeof(netdev->name), "lab%u", f->index);
        SET_NETDEV_DEV(netdev, &f->pci->dev);
        eth_hw_addr_set(netdev, mac);
        netdev->priv_flags |= IFF_LIVE_ADDR_CHANGE;
        netdev->max_mtu = MAX_MTU;
        netdev->netdev_ops = &netdev_ops;
        netdev->ethtool_ops = &ethtool_ops;
        netdev->dcbnl_ops = &lab_dcb_ops;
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

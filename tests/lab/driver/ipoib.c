/* IPoIB raises carrier once the subnet manager has let it join the broadcast group. No answer can
 * come here, so the driver raises it whenever the join would have succeeded. */

#include <linux/if_arp.h>

#include "labnic.h"

#define PKEY_BASE_MASK 0x7fff
#define BROADCAST_PKEY_OFFSET 8

/* A partition's interface has no device of its own, only a link to the port's interface. */
static bool belongs_to(const struct lab_function *f, const struct net_device *netdev) {
        const struct net_device *port = __dev_get_by_index(&init_net, dev_get_iflink(netdev));

        return netdev->type == ARPHRD_INFINIBAND && port && port->dev.parent == &f->pci->dev;
}

static bool in_partition(const struct lab_function *f, const struct net_device *netdev) {
        const unsigned char *bytes = netdev->broadcast + BROADCAST_PKEY_OFFSET;
        u16 base = (bytes[0] << 8 | bytes[1]) & PKEY_BASE_MASK;

        for (int i = 0; i < PKEYS; i++)
                if (base != 0 && (f->pkeys[i] & PKEY_BASE_MASK) == base)
                        return true;
        return false;
}

void lab_ipoib_update_carrier(struct lab_function *f) {
        bool joinable = f->switches.ipoib_carrier && lab_port_active(f->rdma);
        struct net_device *netdev;

        ASSERT_RTNL();

        for_each_netdev(&init_net, netdev) {
                if (!belongs_to(f, netdev))
                        continue;
                if (joinable && netif_running(netdev) && in_partition(f, netdev))
                        netif_carrier_on(netdev);
                else
                        netif_carrier_off(netdev);
        }
}

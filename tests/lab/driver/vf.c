/* When a bond makes one RDMA device of a card's two functions. */

/* What a physical function sets for its VFs. A VF that has been probed does not notice. */

#include <linux/etherdevice.h>

#include "labnic.h"

static struct lab_vf *find_vf(struct lab_function *f, int number) {
        return number >= 0 && number < pci_num_vf(f->pci) ? &f->vfs[number] : NULL;
}

int lab_vf_set_mac(struct net_device *netdev, int number, u8 *mac) {
        struct lab_vf *vf = find_vf(lab_netdev_function(netdev), number);

        if (!vf || is_multicast_ether_addr(mac))
                return -EINVAL;
        ether_addr_copy(vf->mac, mac);
        return 0;
}

int lab_vf_set_trust(struct net_device *netdev, int number, bool trusted) {
        struct lab_vf *vf = find_vf(lab_netdev_function(netdev), number);

        if (!vf)
                return -EINVAL;
        vf->trusted = trusted;
        return 0;
}

int lab_vf_get_config(struct net_device *netdev, int number, struct ifla_vf_info *info) {
        const struct lab_vf *vf = find_vf(lab_netdev_function(netdev), number);

        if (!vf)
                return -EINVAL;
        info->vf = number;
        info->trusted = vf->trusted;
        ether_addr_copy(info->mac, vf->mac);
        return 0;
}

static int get_config(struct ib_device *device, int number, u32 port, struct ifla_vf_info *info) {
        return find_vf(lab_rdma_of(device)->function, number) ? 0 : -EINVAL;
}

static int get_guids(struct ib_device *device, int number, u32 port, struct ifla_vf_guid *node,
                     struct ifla_vf_guid *of_port) {
        const struct lab_vf *vf = find_vf(lab_rdma_of(device)->function, number);

        if (!vf)
                return -EINVAL;
        node->guid = vf->node_guid;
        of_port->guid = vf->port_guid;
        return 0;
}

static int set_guid(struct ib_device *device, int number, u32 port, u64 guid, int type) {
        struct lab_vf *vf = find_vf(lab_rdma_of(device)->function, number);

        if (!vf)
                return -EINVAL;
        *(type == IFLA_VF_IB_NODE_GUID ? &vf->node_guid : &vf->port_guid) = guid;
        return 0;
}

const struct ib_device_ops lab_vf_ops = {
        .get_vf_config = get_config,
        .get_vf_guid = get_guids,
        .set_vf_guid = set_guid,
};

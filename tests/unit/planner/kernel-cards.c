/* SPDX-License-Identifier: MIT */

/* The drivers: RDMA devices, hardware LAG, DCB, devlink, VFs and firmware. */

#include "host/cm.h"
#include "host/dcb.h"
#include "host/devlink.h"
#include "host/mstconfig.h"
#include "host/nldev.h"
#include "host/sysfs.h"
#include "tests/unit/planner/kernel.h"

#define LAG_DEVICE "mlx5_bond_0"

/* Each time with the defaults of rdma_cm. */
static Device *register_device(const char *name, const Link *link) {
        Device *device = host_add_device(kernel, name);
        Port *port = device_add_port(kernel, device, 1);

        device->index = (int32_t) kernel_next_index();
        device->pci = link->pci;
        port->layer = link->layer;
        port->netdev = link->name;
        port->cm_version = link->layer == LAYER_ETHERNET ? ROCE_V2 : ROCE_V1;
        port->cm_tos = 0;
        return device;
}

static void register_own_device(const Link *link) {
        (void) register_device(arena_printf(kernel->arena, "mlx5_%s", link->name), link);
}

void kernel_probe_nic(const Nic *nic) {
        bool infiniband = nic == &nics[NIC_INFINIBAND];
        Link *link = kernel_add_link(nic->netdev, infiniband ? "ipoib" : NULL);

        link->mac = link->permanent_mac = nic->mac;
        link->max_mtu = 9978;
        link->pci = nic->pci;
        link->pci_port = nic->pci ? 1 : -1;
        link->pfc = nic->pci && !infiniband ? 0 : -1;
        if (infiniband) {
                link->layer = LAYER_INFINIBAND;
                link->pkey = 0xffff;
        }
        if (nic->pci)
                register_own_device(link);
}

static Device *find_device(const char *name) {
        FOREACH(device, kernel->devices, kernel->n_devices)
                if (streq(device->name, name))
                        return device;
        return NULL;
}

void kernel_update_lag(void) {
        const Link *first = host_link(kernel, nics[NIC_LAG_FIRST].netdev);
        const Link *second = host_link(kernel, nics[NIC_LAG_SECOND].netdev);
        bool bonded = first->master && streq(first->master, second->master);

        FOREACH(link, kernel->links, kernel->n_links)
                bonded = bonded && (link == first || link == second || !streq(link->master, first->master));
        if (bonded == !!find_device(LAG_DEVICE))
                return;

        REMOVE_IF(device, kernel->devices, kernel->n_devices,
                  !device->soft && (streq(device->pci, first->pci) || streq(device->pci, second->pci)));
        if (bonded)
                (void) register_device(LAG_DEVICE, first);
        else {
                register_own_device(first);
                register_own_device(second);
        }
}

int nldev_add_soft(const char *name, const char *type, const char *netdev, Error *error) {
        const Link *link = host_link(kernel, netdev);

        if (!link || link->vlan >= 0)
                return refuse(error, link ? -EPERM : -ENODEV);
        FOREACH(device, kernel->devices, kernel->n_devices)
                if (streq(device->name, name) || (device->soft && streq(device->ports->netdev, netdev)))
                        return refuse(error, -EEXIST);

        register_device(name, link)->soft = KERNEL_TEXT(type);
        return 0;
}

int nldev_delete(const Device *device, Error *error) {
        if (!device->soft || !find_device(device->name))
                return refuse(error, -EINVAL);

        REMOVE_IF(other, kernel->devices, kernel->n_devices, other->index == device->index);
        return 0;
}

int nldev_observe_users(Host *host, Error *error) {
        host->users_known = true;
        return 0;
}

int cm_set_version(const Device *device, const Port *port, RoceVersion version, Error *error) {
        const Device *own = find_device(device->name);

        if (!own || (own->soft && version != ROCE_V2))
                return refuse(error, own ? -EINVAL : -ENODEV);

        own->ports->cm_version = version;
        return 0;
}

int cm_set_tos(const Device *device, const Port *port, const char *tos, Error *error) {
        const Device *own = find_device(device->name);
        uint64_t number;

        if (!own || parse_unsigned(tos, UINT8_MAX, &number) < 0)
                return refuse(error, own ? -EINVAL : -ENODEV);

        own->ports->cm_tos = (int32_t) number;
        return 0;
}

int dcb_set_pfc(const Link *link, uint8_t priorities, Error *error) {
        host_link(kernel, link->name)->pfc = priorities;
        return 0;
}

int dcb_set_dscp(const Link *link, uint32_t dscp, unsigned priorities, bool replaces, Error *error) {
        Link *own = host_link(kernel, link->name);

        REMOVE_IF(old, own->dscp, own->n_dscp, old->dscp == dscp);
        for (uint32_t priority = 0; priority < PRIORITIES; priority++)
                if (priorities & 1U << priority)
                        *KERNEL_ADD(own->dscp, own->n_dscp) = (DscpEntry){ dscp, priority };
        return 0;
}

int devlink_set(const char *pci, const DevlinkParameter *parameter, const char *value, Error *error) {
        const PciFunction *function = host_function(kernel, pci);

        FOREACH(own, function->parameters, function->n_parameters)
                if (streq(own->name, parameter->name))
                        own->value = KERNEL_TEXT(value);
        return 0;
}

void kernel_replug(void) {
        kernel_remove_link(nics[NIC_RELOADED].netdev);
        kernel_probe_nic(&nics[NIC_RELOADED]);
        kernel_update_lag();
}

int devlink_reload(const char *pci, Error *error) {
        if (!streq(pci, nics[NIC_RELOADED].pci))
                return refuse(error, -EINVAL);

        kernel_replug();
        return 0;
}

int sysfs_set_vfs(const char *pci, const char *count) {
        PciFunction *function = host_function(kernel, pci);
        uint64_t number;
        int r = parse_unsigned(count, (uint64_t) function->max_vfs, &number);

        if (r >= 0)
                function->vfs = (int32_t) number;
        return r;
}

int mstconfig_query(const Host *host, const char *pci, const Strings *names, Error *error) {
        PciFunction *function = host_function(kernel, pci);

        if (!TAKE(function->knobs_read, true))
                *KERNEL_ADD(function->knobs, function->n_knobs) = (FirmwareKnob){ "NUM_OF_VFS", "0", "0",
                                                                                  "0" };
        return 0;
}

int mstconfig_set(const Host *host, const char *pci, const Strings *assignments, Error *error) {
        const char *value = startswith(assignments->items[0], "NUM_OF_VFS=");

        if (!value || assignments->n > 1)
                return refuse(error, -EINVAL);

        host_function(kernel, pci)->knobs->next = KERNEL_TEXT(value);
        return 0;
}

/* The simulated card is always read afresh. */
void mstconfig_forget(void) {
}

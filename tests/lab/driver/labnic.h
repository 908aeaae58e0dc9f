/* A network card that exists only in the kernel's books, for what Soft-RoCE lacks: PCI functions,
 * devlink, DCB, RoCE v1, InfiniBand and hardware LAG. It behaves like mlx5 and carries no traffic. */

#pragma once

#include <linux/netdevice.h>
#include <linux/pci.h>
#include <linux/rtnetlink.h>
#include <linux/version.h>
#include <net/dcbnl.h>
#include <net/devlink.h>
#include <rdma/ib_verbs.h>

/* Only 6.1 and 6.12 are built for; the interfaces that differ changed at various points between. */
#define LINUX_6_12 (LINUX_VERSION_CODE >= KERNEL_VERSION(6, 12, 0))

#define CARDS 3
#define FUNCTIONS_PER_CARD 2
#define PKEYS 16

struct lab_card {
        struct lab_function *functions[FUNCTIONS_PER_CARD];
        bool lag;
};

/* What a test sets. An error is a positive errno, or 0 for none. */
struct lab_switches {
        u32 carrier;
        u32 infiniband;
        u32 lid;
        u32 ipoib_carrier;
        u32 lag_refused;
        u32 dcb_error;
        u32 dcb_ignored;
        u32 devlink_error;
        u32 reload_error;
        u32 permanent_ignored;
        u32 permanent_forgotten;
};

struct lab_counters {
        u32 reloads;
        u32 parameter_writes;
        u32 pfc_writes;
        u32 registrations;
};

/* What outlives a reboot. Zero stands for a card as it left the factory. */
struct lab_nvram {
        u16 msix_vectors;
        u8 sriov;
        u8 writes;
};

struct lab_function {
        struct pci_dev *pci;
        struct lab_card *card;
        unsigned int index; /* over all cards */
        bool stopped;       /* being reloaded or removed */

        struct net_device *netdev;
        struct lab_rdma *rdma;

        struct lab_switches switches;
        struct lab_counters counters;
        u16 pkeys[PKEYS];

        u8 pfc_enabled;
        u8 dcbx;

        bool roce;
        u32 eq_size;
        bool remote_reset;
        bool software_steering;
        struct lab_nvram permanent;
};

enum lab_rdma_mode {
        LAB_RDMA_NONE,
        LAB_RDMA_RAW_ETHERNET,
        LAB_RDMA_ROCE,
        LAB_RDMA_ROCE_LAG,
        LAB_RDMA_INFINIBAND,
};

/* A function's netdev outlives its RDMA device. */
struct lab_rdma {
        struct ib_device device;
        struct lab_function *function;
        enum lab_rdma_mode mode;
        atomic_t last_qp_number;
        bool reported_active;
        u32 reported_lid;
};

static inline struct lab_rdma *lab_rdma_of(struct ib_device *device) {
        return container_of(device, struct lab_rdma, device);
}

static inline struct lab_function *lab_netdev_function(const struct net_device *netdev) {
        return *(struct lab_function **) netdev_priv(netdev);
}

/* Held while devices are made or destroyed. Taken after devlink's lock and before the RTNL. */
extern struct mutex lab_lock;

u8 lab_serial_number(unsigned int index);

int lab_cards_start(void);
void lab_cards_stop(void);
int lab_card_add(struct lab_function *f);
void lab_card_remove(struct lab_function *f);
int lab_card_update(struct lab_card *card);

extern const struct attribute_group *lab_control_groups[];

extern const struct dcbnl_rtnl_ops lab_dcb_ops;

struct lab_function *lab_devlink_alloc(struct device *parent);
int lab_devlink_register(struct lab_function *f);
void lab_devlink_unregister(struct lab_function *f);
void lab_devlink_free(struct lab_function *f);

void lab_ipoib_update_carrier(struct lab_function *f);

bool lab_lag_wanted(const struct lab_card *card);
struct net_device *lab_lag_bond_rcu(struct net_device *member);
struct net_device *lab_lag_port_netdev_rcu(struct net_device *member);

int lab_netdev_create(struct lab_function *f);
void lab_netdev_destroy(struct lab_function *f);
void lab_netdev_update_carrier(struct lab_function *f);

void lab_nvram_read(const struct lab_function *f, struct lab_nvram *nvram);
void lab_nvram_write(const struct lab_function *f, const struct lab_nvram *nvram);

int lab_port_create(struct lab_function *f, enum lab_rdma_mode mode);
void lab_port_destroy(struct lab_function *f);
bool lab_port_active(struct lab_rdma *rdma);
void lab_port_report_changes(struct lab_rdma *rdma);
void lab_port_event(struct lab_rdma *rdma, enum ib_event_type type);

extern const struct ib_device_ops lab_verbs_ops;

/* SPDX-License-Identifier: MIT */

#include <endian.h>
#include <fcntl.h>
#include <libgen.h>
#include <linux/pci_regs.h>

#include "base/file.h"
#include "base/map.h"
#include "host/topology.h"
#include "model/units.h"

#define PCI_DEVICES "/sys/bus/pci/devices"

#define BASE_CLASS_NETWORK 0x02
#define BASE_CLASS_DISPLAY 0x03
#define BASE_CLASS_SYSTEM 0x08
#define BASE_CLASS_ACCELERATOR 0x12
#define CLASS_INFINIBAND 0x0c06
#define VENDOR_NVIDIA 0x10de
#define VENDOR_AMD 0x1002
#define VENDOR_MELLANOX 0x15b3
#define MODEL_DATA_DIRECT 0x2100

static bool read_register(int fd, uint32_t offset, uint32_t *ret) {
        uint32_t raw;

        if (pread(fd, &raw, sizeof(raw), offset) != sizeof(raw))
                return false;

        *ret = le32toh(raw);
        return true;
}

/* The control word of ACS or ATS: 0 without that capability, and -1 if it cannot be read. Only root can read
 * past the first 64 bytes of the configuration space. */
static int32_t read_control(Arena *arena, const char *path, uint32_t capability) {
        _cleanup_close_ int fd = open(arena_printf(arena, "%s/config", path), O_RDONLY | O_CLOEXEC);
        uint32_t offset = PCI_CFG_SPACE_SIZE, word;

        /* The count ends a capability list that loops. */
        for (int i = 0; i < PCI_CFG_SPACE_EXP_SIZE / 8 && offset >= PCI_CFG_SPACE_SIZE; i++) {
                if (fd < 0 || !read_register(fd, offset, &word))
                        return -1;
                if (PCI_EXT_CAP_ID(word) == capability)
                        return read_register(fd, offset + sizeof(word), &word) ? (int32_t) (word >> 16) : -1;
                offset = PCI_EXT_CAP_NEXT(word);
        }
        return 0;
}

static Answer has_any(int32_t word, uint32_t bits) {
        return word < 0 ? ANSWER_UNKNOWN : answer_of((uint32_t) word & bits);
}

static int32_t read_device_control(Arena *arena, const char *path) {
        _cleanup_close_ int fd = open(arena_printf(arena, "%s/config", path), O_RDONLY | O_CLOEXEC);
        uint32_t word = 0;

        if (fd < 0 || !read_register(fd, PCI_CAPABILITY_LIST, &word))
                return -1;

        for (uint32_t i = 0, offset = word & 0xfc; i < PCI_CFG_SPACE_SIZE / 4 && offset != 0;
             i++, offset = word >> 8 & 0xfc) {
                if (!read_register(fd, offset, &word))
                        break;
                if ((word & 0xff) == PCI_CAP_ID_EXP)
                        return read_register(fd, offset + PCI_EXP_DEVCTL, &word) ? (uint16_t) word : -1;
        }
        return -1;
}

static int32_t read_speed(Arena *arena, const char *path, const char *name) {
        return MAX(transfer_rate_parse(attribute_read(arena, path, name) ?: ""), -1);
}

/* A virtual function says 0 or 255. */
static int32_t read_width(const char *path, const char *name) {
        int64_t width = attribute_read_number(path, name, -1);

        return width > 0 && width <= 32 ? (int32_t) width : -1;
}

/* In switchdev mode there are representors, with port names such as "pf0vf1". */
static bool has_representors(Arena *arena, const char *path) {
        Strings names = directory_list(arena, arena_printf(arena, "%s/net", path));

        return FIND(name, names.items, names.n,
                    startswith(attribute_read(arena, arena_printf(arena, "%s/net/%s", path, *name),
                                              "phys_port_name")
                                       ?: "",
                               "pf"));
}

static void add_device(Topology *topology, Map *seen, const char *pci, PciKind kind) {
        Arena *arena = seen->arena;
        const char *path = arena_printf(arena, PCI_DEVICES "/%s", pci);
        _cleanup_free_ char *real = realpath(path, NULL);

        if (!real || map_add(seen, pci, pci))
                return;

        const char *root = strstr(real, "/pci") ?: "/";
        const char *above = arena_strdup(arena, basename(dirname(real)));
        const char *parent = attribute_exists(PCI_DEVICES, above) ? above : NULL;

        int32_t acs = kind == PCI_BRIDGE ? read_control(arena, path, PCI_EXT_CAP_ID_ACS) : -1;

        *ARENA_APPEND(arena, topology->functions, topology->n_functions) = (PciFunction){
                .pci = pci,
                .kind = kind,
                .vendor = (uint32_t) attribute_read_number(path, "vendor", 0),
                .model = (uint32_t) attribute_read_number(path, "device", 0),
                .driver = attribute_read_link(arena, path, "driver"),
                .parent = parent,
                .root = arena_strndup(arena, root + 1, strcspn(root + 1, "/")),
                .numa_node = (int32_t) attribute_read_number(path, "numa_node", -1),
                .control = kind == PCI_NIC ? read_device_control(arena, path) : -1,
                .speed = read_speed(arena, path, "current_link_speed"),
                .max_speed = read_speed(arena, path, "max_link_speed"),
                .width = read_width(path, "current_link_width"),
                .max_width = read_width(path, "max_link_width"),
                .acs = acs,
                .acs_redirects = has_any(acs, PCI_ACS_RR | PCI_ACS_CR),
                .ats = has_any(kind == PCI_NIC ? read_control(arena, path, PCI_EXT_CAP_ID_ATS) : -1,
                               PCI_ATS_CTRL_ENABLE),
                .switchdev = kind == PCI_NIC && has_representors(arena, path),
        };
        if (parent)
                add_device(topology, seen, parent, PCI_BRIDGE);
}

/* -ENOENT for a device that is of no interest. */
static int classify(const char *path) {
        int64_t class = attribute_read_number(path, "class", 0) >> 8, base = class >> 8;

        if (base == BASE_CLASS_NETWORK || class == CLASS_INFINIBAND)
                return PCI_NIC;
        if (base != BASE_CLASS_DISPLAY && base != BASE_CLASS_ACCELERATOR && base != BASE_CLASS_SYSTEM)
                return -ENOENT;

        int64_t vendor = attribute_read_number(path, "vendor", 0);
        if (vendor == VENDOR_MELLANOX && attribute_read_number(path, "device", 0) == MODEL_DATA_DIRECT)
                return PCI_DMA;
        return base != BASE_CLASS_SYSTEM && (vendor == VENDOR_NVIDIA || vendor == VENDOR_AMD) ? PCI_GPU
                                                                                              : -ENOENT;
}

Topology topology_observe(Arena *arena) {
        Strings addresses = directory_list(arena, PCI_DEVICES);
        Map seen = { .arena = arena };
        Topology topology = {};

        FOREACH(pci, addresses.items, addresses.n) {
                int kind = classify(arena_printf(arena, PCI_DEVICES "/%s", *pci));

                if (kind >= 0)
                        add_device(&topology, &seen, *pci, (PciKind) kind);
        }
        return topology;
}

void pcie_links_observe(Host *host) {
        FOREACH(function, host->functions, host->n_functions) {
                const char *path = arena_printf(host->arena, PCI_DEVICES "/%s", function->pci);
                int32_t speed = function->physical ? -1
                                                   : read_speed(host->arena, path, "current_link_speed");
                int32_t width = function->physical ? -1 : read_width(path, "current_link_width");

                if (speed < 0 || width < 0)
                        continue;
                *ARENA_APPEND(host->arena, function->values, function->n_values) =
                        (NamedValue){ "pcie_speed", arena_printf(host->arena, "%gGT/s", speed / 1000.0) };
                *ARENA_APPEND(host->arena, function->values, function->n_values) =
                        (NamedValue){ "pcie_width", arena_printf(host->arena, "%d", width) };
        }
}

static bool has_gpu(const Strings *addresses, Arena *arena) {
        return FIND(pci, addresses->items, addresses->n,
                    classify(arena_printf(arena, PCI_DEVICES "/%s", *pci)) == PCI_GPU);
}

/* Says whether `previous` had each of the devices, on the same PCI tree. */
static bool reuse_gpus(Host *host, const Host *previous) {
        if (!previous || previous->pci_devices != host->pci_devices)
                return false;
        if (!FIND(device, previous->devices, previous->n_devices, device->gpus.n > 0))
                return FIND(device, previous->devices, previous->n_devices, device->pci);

        FOREACH(device, host->devices, host->n_devices) {
                const Device *known = FIND(each, previous->devices, previous->n_devices,
                                           each->index == device->index);

                if (!known)
                        return false;
                device->gpu_distance = known->gpu_distance;
                FOREACH(gpu, known->gpus.items, known->gpus.n)
                        strings_add(host->arena, &device->gpus, arena_strdup(host->arena, *gpu));
        }
        return true;
}

void affinity_observe(Host *host, const Host *previous) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        bool any = false;

        FOREACH(device, host->devices, host->n_devices) {
                const char *pci = device->pci ?: device->subfunction_of;

                if (pci)
                        device->cpus = attribute_read(
                                host->arena, arena_printf(arena, PCI_DEVICES "/%s", pci), "local_cpulist");
                any = any || pci;
        }
        if (!any)
                return;

        Strings addresses = directory_list(arena, PCI_DEVICES);
        host->pci_devices = (int32_t) addresses.n;
        if (!reuse_gpus(host, previous) && has_gpu(&addresses, arena)) {
                Topology topology = topology_observe(arena);

                host_find_gpus(host, &topology);
        }
}

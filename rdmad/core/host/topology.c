/* SPDX-License-Identifier: MIT */

#include <endian.h>
#include <fcntl.h>
#include <libgen.h>
#include <linux/pci_regs.h>

#include "base/file.h"
#include "base/map.h"
#include "host/topology.h"

#define PCI_DEVICES "/sys/bus/pci/devices"

#define BASE_CLASS_NETWORK 0x02
#define BASE_CLASS_DISPLAY 0x03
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

/* "16.0 GT/s PCIe", or "Unknown". */
static int32_t read_speed(Arena *arena, const char *path, const char *name) {
        double speed = strtod(attribute_read(arena, path, name) ?: "", NULL);

        return speed > 0 && speed < 1e3 ? (int32_t) (speed * 1000) : -1;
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

Topology topology_observe(Arena *arena) {
        Strings addresses = directory_list(arena, PCI_DEVICES);
        Map seen = { .arena = arena };
        Topology topology = {};

        FOREACH(pci, addresses.items, addresses.n) {
                const char *path = arena_printf(arena, PCI_DEVICES "/%s", *pci);
                int64_t class = attribute_read_number(path, "class", 0) >> 8, base = class >> 8;
                int64_t vendor = attribute_read_number(path, "vendor", 0);

                if (vendor == VENDOR_MELLANOX &&
                    attribute_read_number(path, "device", 0) == MODEL_DATA_DIRECT)
                        add_device(&topology, &seen, *pci, PCI_DMA);
                else if (base == BASE_CLASS_NETWORK || class == CLASS_INFINIBAND)
                        add_device(&topology, &seen, *pci, PCI_NIC);
                else if ((base == BASE_CLASS_DISPLAY || base == BASE_CLASS_ACCELERATOR) &&
                         (vendor == VENDOR_NVIDIA || vendor == VENDOR_AMD))
                        add_device(&topology, &seen, *pci, PCI_GPU);
        }

        return topology;
}

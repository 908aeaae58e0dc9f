/* When a bond makes one RDMA device of a card's two functions. */

/* mlx5's files for congestion control, in debugfs; and those that MLNX_OFED adds in sysfs. */

#include <linux/debugfs.h>

#include "labnic.h"

#define OFED_FOLDERS 7
#define OFED_FILES (2 * PRIORITIES + 3)
#define CNP_DSCP_DEFAULT 48

struct lab_file {
        struct kobj_attribute attribute;
        char name[16];
        u32 *value;
};

struct lab_files {
        struct kobject *folders[OFED_FOLDERS];
        struct lab_file files[OFED_FILES];
        int n_folders, n_files;
        struct dentry *debug;
};

static struct dentry *debug_root;
static int debug_users;

static u32 *value_of(struct kobj_attribute *attribute) {
        return container_of(attribute, struct lab_file, attribute)->value;
}

static ssize_t number_show(struct kobject *folder, struct kobj_attribute *attribute, char *text) {
        return sysfs_emit(text, "%u\n", *value_of(attribute));
}

static ssize_t class_show(struct kobject *folder, struct kobj_attribute *attribute, char *text) {
        return (int) *value_of(attribute) < 0 ? 0
                                              : sysfs_emit(text, "Global tclass=%u\n", *value_of(attribute));
}

static ssize_t number_store(struct kobject *folder, struct kobj_attribute *attribute, const char *text,
                            size_t size) {
        return kstrtoint(text, 0, (int *) value_of(attribute)) < 0 ? -EINVAL : (ssize_t) size;
}

static struct kobject *add_folder(struct lab_files *all, struct kobject *parent, const char *name) {
        return all->folders[all->n_folders++] = kobject_create_and_add(name, parent);
}

static void add_file(struct lab_files *all, struct kobject *folder, const char *name, u32 *value,
                     bool is_class) {
        struct lab_file *file = &all->files[all->n_files++];

        strscpy(file->name, name, sizeof(file->name));
        file->value = value;
        file->attribute = (struct kobj_attribute){ .attr = { .name = file->name, .mode = 0644 },
                                                   .show = is_class ? class_show : number_show,
                                                   .store = number_store };
        WARN_ON(sysfs_create_file(folder, &file->attribute.attr));
}

static void add_switches(struct lab_files *all, struct kobject *parent, u32 *values) {
        struct kobject *folder = add_folder(all, parent, "enable");

        for (int i = 0; i < PRIORITIES; i++)
                add_file(all, folder, (char[]){ (char) ('0' + i), '\0' }, &values[i], false);
}

static void add_ofed_files(struct lab_rdma *rdma, struct lab_congestion *congestion) {
        struct lab_files *all = rdma->files;
        struct kobject *ecn = add_folder(all, &rdma->function->netdev->dev.kobj, "ecn");
        struct kobject *notifier = add_folder(all, ecn, "roce_np");

        add_switches(all, notifier, congestion->notifies);
        add_switches(all, add_folder(all, ecn, "roce_rp"), congestion->reacts);
        add_file(all, notifier, "cnp_dscp", &congestion->cnp_dscp, false);
        add_file(all, notifier, "cnp_802p_prio", &congestion->cnp_priority, false);
        add_file(all, add_folder(all, add_folder(all, &rdma->device.dev.kobj, "tc"), "1"), "traffic_class",
                 (u32 *) &congestion->traffic_class, true);
}

/* As on a card, all of it is made anew with the RDMA device. */
void lab_files_add(struct lab_rdma *rdma) {
        struct lab_function *f = rdma->function;
        struct dentry *folder;

        if (lab_personality != LAB_MLX5 || !f->netdev)
                return;
        rdma->files = kzalloc(sizeof(*rdma->files), GFP_KERNEL);
        if (!rdma->files)
                return;

        f->congestion = (struct lab_congestion){ .cnp_dscp = CNP_DSCP_DEFAULT, .traffic_class = -1 };
        if (debug_users++ == 0)
                debug_root = debugfs_create_dir("mlx5", NULL);
        rdma->files->debug = debugfs_create_dir(pci_name(f->pci), debug_root);
        folder = debugfs_create_dir("cc_params", rdma->files->debug);
        debugfs_create_u32("np_cnp_dscp", 0600, folder, &f->congestion.cnp_dscp);
        debugfs_create_u32("np_cnp_prio", 0600, folder, &f->congestion.cnp_priority);

        if (f->switches.ofed)
                add_ofed_files(rdma, &f->congestion);
}

void lab_files_remove(struct lab_rdma *rdma) {
        if (!rdma->files)
                return;

        while (rdma->files->n_folders > 0)
                kobject_put(rdma->files->folders[--rdma->files->n_folders]);
        debugfs_remove(rdma->files->debug);
        if (--debug_users == 0)
                debugfs_remove(debug_root);
        kfree(rdma->files);
}

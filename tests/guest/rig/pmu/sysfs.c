/* Turns a shape's tables into the files under /sys/bus/event_source/devices/NAME. */
#include <linux/device.h>
#include <linux/slab.h>

#include "rigpmu.h"

#define MAX_FILES 32

struct text_file {
    struct device_attribute attribute;
    char name[40];
    const char *text;
};

struct directory {
    struct attribute_group group;
    struct attribute *list[MAX_FILES + 1];
    struct text_file files[MAX_FILES];
    int count;
};

enum {
    TOP,
    FORMAT,
    EVENTS,
    DIRECTORIES
};

struct tree {
    const struct attribute_group *groups[DIRECTORIES + 1];
    struct directory directories[DIRECTORIES];
};

static ssize_t show_text(struct device *device, struct device_attribute *attribute, char *page)
{
    return sysfs_emit(page, "%s\n", container_of(attribute, struct text_file, attribute)->text);
}

static ssize_t show_cpus(struct device *device, struct device_attribute *attribute, char *page)
{
    return cpumap_print_to_pagebuf(true, page, &to_rig_pmu(dev_get_drvdata(device))->cpus);
}

/* A file with no text shows the PMU's CPUs. */
static void add_file(struct directory *directory, const char *name, const char *suffix,
                     const char *text)
{
    struct text_file *file = &directory->files[directory->count];

    if (WARN_ON(directory->count == MAX_FILES))
        return;
    snprintf(file->name, sizeof(file->name), "%s%s", name, suffix);
    file->text = text;
    sysfs_attr_init(&file->attribute.attr);
    file->attribute.attr.name = file->name;
    file->attribute.attr.mode = 0444;
    file->attribute.show = text ? show_text : show_cpus;
    directory->list[directory->count++] = &file->attribute.attr;
}

static void add_aliases(struct directory *events, const struct rig_alias *alias)
{
    for (; alias && alias->name; alias++) {
        add_file(events, alias->name, "", alias->terms);
        if (alias->scale)
            add_file(events, alias->name, ".scale", alias->scale);
        if (alias->unit)
            add_file(events, alias->name, ".unit", alias->unit);
    }
}

const struct attribute_group **rig_sysfs_groups(const struct rig_uncore_shape *shape)
{
    static const char *const names[DIRECTORIES] = {NULL, "format", "events"};
    struct tree *tree = kzalloc(sizeof(*tree), GFP_KERNEL);
    const struct rig_format *format;
    int i, used = 0;

    if (!tree)
        return NULL;
    add_file(&tree->directories[TOP], "cpumask", "", NULL);
    for (format = shape->formats; format->name; format++)
        add_file(&tree->directories[FORMAT], format->name, "", format->bits);
    add_aliases(&tree->directories[EVENTS], shape->aliases);

    for (i = 0; i < DIRECTORIES; i++) {
        struct directory *directory = &tree->directories[i];

        directory->group.name = names[i];
        directory->group.attrs = directory->list;
        if (directory->count)
            tree->groups[used++] = &directory->group;
    }
    return tree->groups;
}

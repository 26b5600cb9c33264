/* Registers the PMUs of the shapes that the module's parameters name. */
#define pr_fmt(text) KBUILD_MODNAME ": " text

#include <linux/module.h>

#include "rigpmu.h"

static char *uncore[8];
static int uncore_count;
module_param_array(uncore, charp, &uncore_count, 0444);

static int add_uncore(const char *name)
{
    const struct rig_uncore_shape *shape;
    int error = strcmp(name, "none") ? -EINVAL : 0;

    for (shape = rig_uncore_shapes; shape->shape; shape++) {
        if (strcmp(shape->shape, name))
            continue;
        error = rig_uncore_add(shape);
        if (error)
            break;
    }
    if (error == -EINVAL)
        pr_err("unknown uncore shape %s\n", name);
    if (error == -EEXIST)
        pr_err("uncore shape %s repeats a PMU of an earlier shape\n", name);
    return error;
}

static int __init rig_init(void)
{
    int error = 0, i;

    for (i = 0; !error && i < uncore_count; i++)
        error = add_uncore(uncore[i]);
    if (!error)
        error = rig_uncore_follow_cpus();
    /* Returning would free the code of the PMUs that are already registered. */
    if (error)
        panic("cannot set up the test PMUs: error %d", error);
    return 0;
}
module_init(rig_init);

MODULE_DESCRIPTION("Uncore counters with known rates, for tests");
MODULE_LICENSE("Dual MIT/GPL");

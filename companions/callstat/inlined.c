/* Which chosen functions are also inlined into others, where their calls pass no probe. */
#include "callstat/candidates.h"
#include "symbols/object.h"

#include <dwarf.h>

enum {
    DEEPEST_NESTING = 200
};

struct search {
    struct candidates *found;
    struct sym_cache *cache;
    struct ctr_hash waiting; /* the interned names that are yet to be listed */
};

static void take_instance(struct search *search, Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    const char *linked =
        dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));
    const char *name = sym_intern(search->cache, linked ? linked : dwarf_diename(die));

    if (!name)
        return;
    name = sym_intern(search->cache, sym_demangle(search->cache, name, false));
    if (ctr_hash_lookup(&search->waiting, &name)) {
        ctr_hash_remove(&search->waiting, &name);
        CTR_APPEND(&search->found->pool, search->found->inlined) = name;
    }
}

static void search_below(struct search *search, Dwarf_Die *parent, int depth)
{
    Dwarf_Die die;

    if (depth > DEEPEST_NESTING || dwarf_child(parent, &die) != 0)
        return;
    do {
        if (dwarf_tag(&die) == DW_TAG_inlined_subroutine)
            take_instance(search, &die);
        search_below(search, &die, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static bool has_place(const struct candidates *found, Dwarf_Die *unit)
{
    Dwarf_Addr base, start, end;

    for (ptrdiff_t next = 0; (next = dwarf_ranges(unit, next, &base, &start, &end)) > 0;) {
        const struct candidate *place = SYM_FLOOR(found->places, end - 1);

        if (place && start < end && place->address >= start)
            return true;
    }
    return false;
}

/* Reading a separate debug file, or the other units, would cost far more than the probes do. */
void inlined_find(struct candidates *found, struct sym_cache *cache, const struct code_file *file)
{
    Dwarf *dwarf =
        sym_object_has_section(file->object, ".debug_info") ? sym_object_dwarf(file->object) : NULL;
    struct search search = {found, cache, {sizeof(char *), sizeof(char *)}};
    Dwarf_Die die;

    if (!dwarf)
        return;
    CTR_EACH (place, found->places)
        ctr_hash_add(&search.waiting, &place->name);
    for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;)
        if (has_place(found, &die))
            search_below(&search, &die, 0);
    ctr_hash_clear(&search.waiting);
}

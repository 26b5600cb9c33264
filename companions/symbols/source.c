/* Source lines and inlined functions, from DWARF. */
#include "symbols/object.h"

#include <dwarf.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    DEEPEST_SCOPE = 128,
    HASH_ROOM = 1 << 20,     /* for one unit's abbreviations: enough for over 10,000 */
    UNITS_PER_ROOM = 1 << 13 /* the table of type units can double in that much room */
};

/* One range of a compilation unit. libdw's own index needs .debug_aranges, which clang omits. */
struct sym_unit {
    uint64_t start, end;
    Dwarf_Die die;
};

struct functions {
    Dwarf_Die outermost_first[DEEPEST_SCOPE];
    size_t count;
};

typedef CTR_LIST(struct sym_source) source_list;

/*
 * libdw calls its out-of-memory handler for most allocations, but not for its hash tables: there it
 * aborts, or follows a null pointer. So each call that can grow one first checks that there is
 * room.
 */
static void check_room(size_t units)
{
    void *volatile room = malloc(HASH_ROOM * (1 + units / UNITS_PER_ROOM));

    if (!room)
        ctr_out_of_memory();
    free(room);
}

static void index_units(struct sym_object *object, Dwarf *dwarf)
{
    Dwarf_Addr base, start, end;
    Dwarf_Die die;
    size_t count = 0;

    object->has_units = true;
    check_room(0);
    for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;) {
        for (ptrdiff_t at = 0; (at = dwarf_ranges(&die, at, &base, &start, &end)) > 0;)
            /* Code that the linker dropped is left at address 0. */
            if (start && start < end)
                CTR_APPEND(&object->cache->pool, object->units) =
                    (struct sym_unit){start, end, die};
        check_room(++count);
    }
    SYM_SORT(object->units);
}

static Dwarf_Die *unit_at(struct sym_object *object, uint64_t address)
{
    Dwarf *dwarf = object ? sym_object_dwarf(object) : NULL;

    if (!dwarf)
        return NULL;
    if (!object->has_units)
        index_units(object, dwarf);

    struct sym_unit *unit = SYM_FLOOR(object->units, address);
    return unit && address < unit->end ? &unit->die : NULL;
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;

    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static bool number_of(Dwarf_Die *die, unsigned name, Dwarf_Word *number)
{
    Dwarf_Attribute attribute;

    return dwarf_formudata(dwarf_attr(die, name, &attribute), number) == 0;
}

static const char *full_path(struct sym_cache *cache, Dwarf_Die *unit, const char *file)
{
    const char *directory = text_of(unit, DW_AT_comp_dir);
    char path[PATH_MAX];

    if (file && file[0] != '/' && directory && directory[0] == '/' &&
        snprintf(path, sizeof path, "%s/%s", directory, file) < PATH_MAX)
        return sym_intern(cache, path);
    return sym_intern(cache, file);
}

bool sym_object_line(struct sym_object *object, uint64_t address, struct sym_source *source)
{
    Dwarf_Die *unit = unit_at(object, address);
    Dwarf_Line *line = unit ? dwarf_getsrc_die(unit, address) : NULL;

    *source = (struct sym_source){0};
    if (!line || dwarf_lineno(line, &source->line) != 0)
        return false;
    source->file = full_path(object->cache, unit, dwarf_linesrc(line, NULL, NULL));
    return source->file != NULL;
}

/* These have no addresses of their own, but functions may be defined inside them. */
static bool is_container(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_class_type ||
           tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

static bool find_functions(Dwarf_Die *scope, uint64_t address, struct functions *found, int depth)
{
    Dwarf_Die die;

    if (depth == DEEPEST_SCOPE || dwarf_child(scope, &die) != 0)
        return false;
    do {
        int tag = dwarf_tag(&die);
        bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
        bool is_code = is_function || tag == DW_TAG_lexical_block;

        if (is_code && dwarf_haspc(&die, address) > 0) {
            if (is_function)
                found->outermost_first[found->count++] = die;
            find_functions(&die, address, found, depth + 1);
            return true;
        }
        /* gcc puts a lambda's code under the function that it is written in. */
        if ((is_container(tag) || (is_code && !found->count)) &&
            find_functions(&die, address, found, depth + 1))
            return true;
    } while (dwarf_siblingof(&die, &die) == 0);
    return false;
}

static const char *function_name(struct sym_cache *cache, Dwarf_Die *function)
{
    const char *linked = text_of(function, DW_AT_linkage_name);
    const char *demangled = linked ? sym_demangle(cache, linked, false) : NULL;

    return demangled != linked ? demangled : sym_intern(cache, text_of(function, DW_AT_name));
}

static struct sym_source call_site(struct sym_cache *cache, Dwarf_Die *unit, Dwarf_Die *inlined)
{
    struct sym_source site = {0};
    Dwarf_Files *files;
    Dwarf_Word number;

    if (number_of(inlined, DW_AT_call_line, &number))
        site.line = (int)number;
    if (number_of(inlined, DW_AT_call_file, &number) && dwarf_getsrcfiles(unit, &files, NULL) == 0)
        site.file = full_path(cache, unit, dwarf_filesrc(files, number, NULL, NULL));
    return site;
}

static source_list *read_inlines(struct sym_object *object, uint64_t address)
{
    struct sym_cache *cache = object->cache;
    source_list *sources = CTR_NEW(&cache->pool, source_list, 1);
    Dwarf_Die *unit = unit_at(object, address);
    struct functions found = {0};
    struct sym_source source;

    if (!unit || !sym_object_line(object, address, &source))
        return sources;
    check_room(0);
    find_functions(unit, address, &found, 0);
    if (!found.count)
        CTR_APPEND(&cache->pool, *sources) = source;
    while (found.count) {
        Dwarf_Die *function = &found.outermost_first[--found.count];

        source.function = function_name(cache, function);
        CTR_APPEND(&cache->pool, *sources) = source;
        if (dwarf_tag(function) == DW_TAG_subprogram)
            break;
        source = call_site(cache, unit, function);
    }
    return sources;
}

size_t sym_object_inlines(struct sym_object *object, uint64_t address, struct sym_source *sources,
                          size_t capacity)
{
    if (!object || !capacity)
        return 0;

    source_list *known = ctr_map_get(&object->inlines, address);
    if (!known) {
        known = read_inlines(object, address);
        ctr_map_put(&object->inlines, address, known);
    }

    size_t count = MIN(known->count, capacity);
    if (count) {
        memcpy(sources, known->items, count * sizeof *sources);
        /* However many are left out, the last is the function that was not inlined. */
        sources[count - 1] = known->items[known->count - 1];
    }
    return count;
}

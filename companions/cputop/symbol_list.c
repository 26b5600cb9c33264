/* --symbols: those that a program defines, or those that a recording sampled. */
#include "cputop/cputop.h"

#include "cli/listing.h"
#include "cli/replay.h"
#include "profile/record_reader.h"
#include "report/json_text.h"
#include "report/reader.h"
#include "symbols/symbols.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

static json_t *symbol_record(const char *name, uint64_t address, uint64_t size)
{
    return json_pack("{ss so so sI}", "type", "symbol", "name", ctr_json_string(name), "address",
                     json_sprintf("0x%" PRIx64, address), "size", (json_int_t)size);
}

static bool list_program(struct ctr_session *session, const char *path)
{
    struct sym_cache *cache = sym_cache_new();
    struct sym_object *object = sym_object_open(cache, path, &session->error);
    struct ctr_listing listing;
    bool is_open = object && ctr_listing_open(&listing, session);
    size_t count = 0;
    const struct sym_symbol *symbols = is_open ? sym_object_symbols(object, &count) : NULL;

    for (size_t i = 0; i < count; i++) {
        const struct sym_symbol *symbol = &symbols[i];
        json_t *record =
            symbol_record(sym_demangle(cache, symbol->name, true), symbol->address, symbol->size);

        json_object_update_new(record,
                               json_pack("{ss ss}", "table",
                                         symbol->is_plt       ? "plt"
                                         : symbol->is_dynamic ? "dynamic"
                                                              : "normal",
                                         "kind", symbol->is_function ? "function" : "data"));
        ctr_listing_add(&listing, record, "address size table kind name");
    }
    if (is_open && !count)
        ctr_say("%s defines no symbols; install its debug symbols", path);
    sym_cache_free(cache);
    return is_open && ctr_listing_close(&listing);
}

static int compare_places(const void *a, const void *b, void *profile)
{
    uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    int order = strcmp(object_of(profile, first)->key.path, object_of(profile, second)->key.path);
    uint64_t one = function_at(profile, first)->address,
             other = function_at(profile, second)->address;

    return order ? order : (one > other) - (one < other);
}

static void add_sampled(struct ctr_listing *listing, struct profile *profile)
{
    struct ctr_pool *pool = &listing->session->pool;
    uint32_t count = profile->functions.count, *order = CTR_NEW(pool, uint32_t, count);
    uint64_t *samples = CTR_NEW(pool, uint64_t, count);

    for (uint32_t i = 0; i < profile->stacks.count; i++) {
        const struct stack *stack = stack_at(profile, i);

        samples[innermost_of(profile, stack)] += stack->samples;
    }
    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, compare_places, profile);
    for (uint32_t i = 0; i < count; i++) {
        const struct function *function = function_at(profile, order[i]);
        if (!function->address && !function->size)
            continue;

        json_t *record = symbol_record(function->key.name, function->address, function->size);
        json_object_update_new(
            record, json_pack("{sI so}", "samples", (json_int_t)samples[order[i]], "object",
                              ctr_json_string(object_of(profile, order[i])->key.path)));
        ctr_listing_add(listing, record, "address size samples object name");
    }
}

static bool list_recording(struct ctr_session *session)
{
    struct ctr_reader *reader = ctr_session_open_recording(session);
    struct record_reader records;
    struct ctr_listing listing;
    struct ctr_ending ending;

    records_begin(&records, "cputop", 0);

    bool is_open =
        reader &&
        (strcmp(session->run.tool, "cputop") == 0 ||
         ctr_fail(&session->error, EINVAL, "%s was recorded by %.50s, which saves no symbols",
                  session->options.input, session->run.tool)) &&
        ctr_reader_read(reader, &(struct ctr_visitor){.context = &records, .record = records_read},
                        &ending, &session->error) &&
        ctr_listing_open(&listing, session);
    if (is_open)
        add_sampled(&listing, &records.profile);
    if (is_open && ending.is_cut_off)
        ctr_say("%s was cut off: this is all up to its last whole line", session->options.input);
    records_end(&records);
    ctr_reader_close(reader);
    return is_open && ctr_listing_close(&listing);
}

/* pread takes nothing from a pipe, which can then be read as a recording. */
static bool is_program(const char *path)
{
    char magic[SELFMAG] = "";
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool is_read = fd >= 0 && pread(fd, magic, SELFMAG, 0) == SELFMAG;

    if (fd >= 0)
        close(fd);
    return is_read && memcmp(magic, ELFMAG, SELFMAG) == 0;
}

bool list_symbols(struct ctr_session *session, const char *path)
{
    return is_program(path) ? list_program(session, path) : list_recording(session);
}

#include "frames.h"

#include "cli/say.h"
#include "report.h"

#include <inttypes.h>

enum {
    INLINE_LIMIT = 32
};

/* All that is known of a frame. */
struct place {
    const struct sym_frame *frame;
    struct sym_location location;
    const char *object; /* or NULL */
    /* Innermost first. The last is the frame's own function, and is always there. */
    struct sym_source sources[INLINE_LIMIT];
    size_t count;
};

static void find_place(struct frame_views *views, struct place *place)
{
    struct sym_location *location = &place->location;

    sym_space_find(views->threads->space, place->frame->lookup, location);
    if (location->object) {
        const char *problem = sym_object_problem(location->object);

        place->object = sym_object_path(location->object);
        if (problem && !ctr_names_have(&views->troubled, place->object)) {
            CTR_APPEND(&views->threads->target->pool, views->troubled) = place->object;
            ctr_say("no names from %s: %s", place->object, problem);
        }
        if (views->with_lines)
            place->count = sym_object_inlines(location->object, location->address, place->sources,
                                              INLINE_LIMIT);
        if (views->with_lines && !place->count)
            sym_object_line(location->object, location->address, place->sources);
    }
    place->count += !place->count;
    if (location->name)
        place->sources[place->count - 1].function = location->name;
    /* Offsets are of the pc, as debuggers give them. */
    location->offset += place->frame->pc - place->frame->lookup;
    location->address += place->frame->pc - place->frame->lookup;
}

static void add_text(struct ctr_buffer *out, const struct place *place)
{
    for (size_t i = 0; i < place->count; i++) {
        const struct sym_source *source = &place->sources[i];

        ctr_buffer_printf(out, " %016" PRIx64 " ", place->frame->pc);
        ctr_buffer_add_printable(out, source->function ? source->function : "????????");
        if (i + 1 < place->count) {
            ctr_buffer_add(out, " (inlined)");
        } else if (!place->location.name && place->object) {
            ctr_buffer_add(out, " (");
            ctr_buffer_add_printable(out, basename(place->object));
            ctr_buffer_printf(out, " + %" PRIx64 ")", place->location.address);
        } else {
            ctr_buffer_add(out, " ()");
            if (place->location.name && place->location.offset)
                ctr_buffer_printf(out, " + %" PRIx64, place->location.offset);
        }
        if (source->file) {
            ctr_buffer_add(out, " at ");
            ctr_buffer_add_printable(out, source->file);
            ctr_buffer_printf(out, ":%d", source->line);
        }
        ctr_buffer_add(out, place->frame->is_guess ? "  # a guess\n" : "\n");
    }
    if (place->frame->is_signal)
        ctr_buffer_add(out, " --- called from signal handler ---\n");
}

static json_t *name_json(struct ctr_pool *pool, const struct place *place, size_t index)
{
    if (place->sources[index].function)
        return ctr_json_string(place->sources[index].function);
    return place->object
               ? ctr_json_string(ctr_pool_printf(pool, "%s+0x%" PRIx64, basename(place->object),
                                                 place->location.address))
               : address_json(place->frame->pc);
}

static json_t *details_json(const struct place *place, size_t index)
{
    const struct sym_source *source = &place->sources[index];
    json_t *details = json_pack("{so so}", "pc", address_json(place->frame->pc), "object",
                                ctr_json_string(place->object));

    if (index + 1 < place->count)
        json_object_set_new(details, "inlined", json_true());
    else if (place->location.name)
        json_object_set_new(details, "offset", json_integer((json_int_t)place->location.offset));
    if (source->file)
        json_object_update_new(details, json_pack("{so si}", "file", ctr_json_string(source->file),
                                                  "line", source->line));
    if (place->frame->is_signal)
        json_object_set_new(details, "signal", json_true());
    if (place->frame->is_guess)
        json_object_set_new(details, "guess", json_true());
    return details;
}

static void add_member(struct ctr_buffer *out, json_t *member)
{
    ctr_buffer_add(out, out->length ? "," : "");
    ctr_buffer_add_json(out, member);
    json_decref(member);
}

static const char *keep(struct ctr_pool *pool, struct ctr_buffer *buffer)
{
    const char *text = ctr_pool_copy(pool, ctr_buffer_text(buffer));

    ctr_buffer_free(buffer);
    return text;
}

const struct frame_view *frame_view(struct frame_views *views, const struct sym_frame *frame)
{
    const struct frame_key key = {frame->pc, frame->lookup, frame->is_guess};
    struct frame_view *view = ctr_hash_get(&views->known, &key);

    if (view->text)
        return view;

    struct ctr_pool *pool = &views->threads->target->pool;
    struct ctr_buffer text = {0}, names = {0}, details = {0};
    struct place place = {.frame = frame};

    find_place(views, &place);
    if (!views->is_json)
        add_text(&text, &place);
    for (size_t i = place.count; views->is_json && i-- > 0;) {
        add_member(&names, name_json(pool, &place, i));
        add_member(&details, details_json(&place, i));
    }
    view->text = keep(pool, &text);
    view->names = keep(pool, &names);
    view->details = keep(pool, &details);
    return view;
}

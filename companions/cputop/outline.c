#include "cputop/outline.h"

static struct entry_key *find_toggled(const struct outline *outline, const struct entry *entry)
{
    CTR_EACH (key, outline->toggled)
        if (memcmp(key, &entry->key, sizeof *key) == 0)
            return key;
    return NULL;
}

static void end_line(struct outline *outline, bool is_chain)
{
    const struct entry *entry = outline->ranking.entries.items[outline->entries_listed];

    ctr_buffer_repeat(&outline->text, '\0', 1);
    CTR_APPEND(&outline->pool, outline->lines) =
        (struct outline_line){outline->line_start, entry, is_chain};
    outline->line_start = outline->text.length;
}

static void end_chain_line(void *outline)
{
    end_line(outline, true);
}

static void list_next_entry(struct outline *outline)
{
    const struct entry *entry = outline->ranking.entries.items[outline->entries_listed];
    bool is_expanded = outline->expands_all != (find_toggled(outline, entry) != NULL);

    ctr_buffer_add(&outline->text, is_expanded ? "-" : "+");
    ranking_add_line(&outline->ranking, entry, false, &outline->text);
    end_line(outline, false);
    if (is_expanded)
        call_graph_add(&outline->ranking, entry, &outline->graph,
                       (struct line_sink){&outline->text, end_chain_line, outline});
    outline->entries_listed++;
}

/* Lines are made only as far as the user has scrolled. */
const char *outline_line(struct outline *outline, size_t number)
{
    while (outline->lines.count <= number &&
           outline->entries_listed < outline->ranking.entries.count &&
           (!outline->top || outline->entries_listed < outline->top))
        list_next_entry(outline);
    return number < outline->lines.count ? outline->text.data + outline->lines.items[number].start
                                         : NULL;
}

/* The cursor follows its entry as the order changes, unless it is on the first line. */
void outline_rebuild(struct outline *outline)
{
    struct entry_key chosen = {0};
    bool follows = outline->cursor && outline->cursor < outline->lines.count;
    size_t offset = 0;

    if (follows) {
        chosen = outline->lines.items[outline->cursor].entry->key;
        while (outline->lines.items[outline->cursor - offset].is_chain)
            offset++;
    }
    ranking_free(&outline->ranking);
    ranking_make(&outline->ranking, &outline->profile, outline->keys, outline->filter);
    outline->text.length = outline->lines.count = outline->line_start = 0;
    outline->entries_listed = outline->cursor = 0;
    for (size_t i = 0; follows && outline_line(outline, i); i++) {
        if (memcmp(&outline->lines.items[i].entry->key, &chosen, sizeof chosen) != 0)
            continue;
        outline->cursor = i;
        follows = offset-- > 0;
    }
}

void outline_move(struct outline *outline, long lines)
{
    size_t wanted =
        lines < 0 && (size_t)-lines > outline->cursor ? 0 : outline->cursor + (size_t)lines;

    if (outline_line(outline, wanted))
        outline->cursor = wanted;
    else if (outline->lines.count)
        outline->cursor = outline->lines.count - 1;
}

void outline_toggle(struct outline *outline)
{
    if (!outline_line(outline, outline->cursor))
        return;

    const struct entry *entry = outline->lines.items[outline->cursor].entry;
    struct entry_key *key = find_toggled(outline, entry);
    if (key)
        *key = outline->toggled.items[--outline->toggled.count];
    else
        CTR_APPEND(&outline->pool, outline->toggled) = entry->key;
}

void outline_free(struct outline *outline)
{
    ranking_free(&outline->ranking);
    profile_free(&outline->profile);
    ctr_buffer_free(&outline->text);
    ctr_pool_free(&outline->pool);
}

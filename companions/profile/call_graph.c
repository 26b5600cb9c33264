/*
 * No tree is built: a callee-first tree would need a node for nearly every frame of every stack.
 * The chains are instead sorted into branches a level at a time, and only as deep as is shown.
 */
#include "profile/call_graph.h"

#include "base/parse.h"
#include "view/run.h"

#include <stdlib.h>
#include <strings.h>

#define MARGIN "          "

const char *const graph_style_names[GRAPH_STYLES] = {"flat", "graph", "fractal"};

/* All of the entry's stacks that have one chain. */
struct path {
    uint32_t key;
    uint32_t function; /* at the level being drawn, or CTR_NO_ITEM if it ends before that */
    double weight;
};

/* The paths that have the same frames down to the current level. */
struct branch {
    struct path *paths;
    size_t count;
    double weight;
};

struct drawing {
    const struct profile *profile;
    const struct graph_options *options;
    double whole;
    uint32_t first_level;
    struct ctr_buffer indent;
    struct line_sink lines;
};

bool call_graph_parse(struct ctr_pool *pool, const char *text, struct graph_options *options,
                      struct ctr_error *error)
{
    for (char *rest = ctr_pool_copy(pool, text); rest;) {
        const char *word = ctr_next_item(&rest);
        int style = ctr_name_index(graph_style_names, GRAPH_STYLES, word);
        double percent;

        if (style >= 0)
            options->style = (enum graph_style)style;
        else if (strcasecmp(word, "caller") == 0 || strcasecmp(word, "callee") == 0)
            options->is_caller_first = strcasecmp(word, "caller") == 0;
        else if (ctr_parse_real(word, &percent) && percent <= 100)
            options->min_percent = percent;
        else
            return ctr_misuse(error,
                              "bad --call-graph '%.100s'; write "
                              "flat|graph|fractal[,MIN_PERCENT][,caller|callee]",
                              text);
    }
    return true;
}

static uint32_t function_of(const struct drawing *drawing, const struct path *path, uint32_t level)
{
    uint32_t depth = chain_at(drawing->profile, path->key)->depth;

    if (level >= depth)
        return CTR_NO_ITEM;
    return profile_frame(drawing->profile, path->key,
                         drawing->options->is_caller_first ? level + 1 : depth - level);
}

static bool is_shown(const struct drawing *drawing, double weight, double base)
{
    return 100 * weight >= drawing->options->min_percent * base;
}

static int compare_functions(const void *a, const void *b)
{
    const struct path *first = a, *second = b;

    if (first->function != second->function)
        return first->function < second->function ? -1 : 1;
    return (first->key > second->key) - (first->key < second->key);
}

static int compare_weights(const void *a, const void *b)
{
    const struct branch *first = a, *second = b;

    if (first->weight != second->weight)
        return first->weight < second->weight ? 1 : -1;
    return (first->paths > second->paths) - (first->paths < second->paths);
}

static void end_with_name(const struct drawing *drawing, uint32_t function)
{
    ctr_buffer_add_printable(drawing->lines.text,
                             function_at(drawing->profile, function)->key.name);
    drawing->lines.end_line(drawing->lines.context);
}

static void add_chains(const struct drawing *drawing, const struct branch *all)
{
    struct ctr_buffer *text = drawing->lines.text;
    struct ctr_pool pool = {0};
    struct branch *shown = CTR_NEW(&pool, struct branch, all->count);
    size_t count = 0;

    for (struct path *path = all->paths; path < all->paths + all->count; path++)
        if (is_shown(drawing, path->weight, drawing->whole))
            shown[count++] = (struct branch){path, 1, path->weight};
    qsort(shown, count, sizeof *shown, compare_weights);
    for (const struct branch *chain = shown; chain < shown + count; chain++) {
        ctr_buffer_add(text, MARGIN);
        add_percent(text, chain->weight, drawing->whole, 0);
        drawing->lines.end_line(drawing->lines.context);
        for (uint32_t level = 0, function;
             (function = function_of(drawing, chain->paths, level)) != CTR_NO_ITEM; level++) {
            ctr_buffer_add(text, MARGIN "    ");
            end_with_name(drawing, function);
        }
    }
    ctr_pool_free(&pool);
}

typedef CTR_LIST(struct branch) branch_list;

/* The branches at this level that are shown, heaviest first. */
static branch_list divide(const struct drawing *drawing, const struct branch *parent,
                          uint32_t level, double base, struct ctr_pool *pool)
{
    struct path *paths = parent->paths, *end = paths + parent->count;
    branch_list branches = {0};
    bool are_alike = true;

    for (struct path *path = paths; path < end; path++) {
        path->function = function_of(drawing, path, level);
        are_alike &= path->function == paths->function;
    }
    if (!are_alike)
        qsort(paths, parent->count, sizeof *paths, compare_functions);
    while (paths < end && paths->function != CTR_NO_ITEM) {
        struct branch branch = {paths};

        for (; paths < end && paths->function == branch.paths->function; branch.count++)
            branch.weight += paths++->weight;
        if (is_shown(drawing, branch.weight, base))
            CTR_APPEND(pool, branches) = branch;
    }
    if (branches.count)
        qsort(branches.items, branches.count, sizeof *branches.items, compare_weights);
    return branches;
}

static void add_branches(struct drawing *drawing, const struct branch *parent, uint32_t level)
{
    struct ctr_buffer *indent = &drawing->indent, *text = drawing->lines.text;
    size_t indent_length = indent->length;
    double base = drawing->options->style == GRAPH_FRACTAL ? parent->weight : drawing->whole;
    struct ctr_pool pool = {0};
    const branch_list branches = divide(drawing, parent, level, base, &pool);

    CTR_EACH (branch, branches) {
        bool is_last = branch == &branches.items[branches.count - 1];

        ctr_buffer_add_n(text, indent->data, indent->length);
        /* A frame that has all its parent's samples goes straight under it, with no figure. */
        if (level == drawing->first_level || branch->count != parent->count) {
            ctr_buffer_add(text, is_last ? "`-- " : "|-- ");
            add_percent(text, branch->weight, base, 0);
            ctr_buffer_add(text, " ");
            ctr_buffer_add(indent, is_last ? "    " : "|   ");
        }
        end_with_name(drawing, branch->paths->function);
        add_branches(drawing, branch, level + 1);
        indent->length = indent_length;
    }
    ctr_pool_free(&pool);
}

void call_graph_add(const struct ranking *ranking, const struct entry *entry,
                    const struct graph_options *options, struct line_sink lines)
{
    /* A symbol's own line is the root of the tree of its callers. */
    struct drawing drawing = {.profile = ranking->profile,
                              .options = options,
                              .whole = ranking->whole,
                              .first_level =
                                  ranks_by(ranking, BY_SYMBOL) && !options->is_caller_first,
                              .lines = lines};
    struct ctr_hash paths = CTR_HASH_OF(struct path);

    for (uint32_t next = entry->first_stack; next; next = ranking->next_stack[next - 1]) {
        const struct stack *stack = stack_at(ranking->profile, next - 1);

        ((struct path *)ctr_hash_get(&paths, &stack->key.chain))->weight += stack->heat;
    }

    const struct branch all = {ctr_hash_at(&paths, 0), paths.count, entry->self};
    ctr_buffer_add(&drawing.indent, MARGIN);
    if (options->style == GRAPH_FLAT)
        add_chains(&drawing, &all);
    else
        add_branches(&drawing, &all, drawing.first_level);
    ctr_buffer_free(&drawing.indent);
    ctr_hash_clear(&paths);
}

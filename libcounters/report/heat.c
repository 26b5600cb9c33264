#include "report/heat.h"

#include "report/figures.h"
#include "report/subject.h"

#include <math.h>
#include <sys/param.h>

enum {
    SHADES = 10,
    LABEL_WIDTH = 10,
    CELLS_IN_A_RUN = 8
};

static const char shades[] = "_.:-=+*#%@";
static const int colours[SHADES] = {236, 17,  54,  90,  125,
                                    161, 196, 202, 214, 226}; /* dark to hot */

struct map {
    struct ctr_figure figure;
    ctr_rows rows;
};

static void add_short_number(struct ctr_buffer *text, double number)
{
    const char *suffix = " kMGTP";

    for (; fabs(number) >= 9999.5 && suffix[1]; suffix++)
        number /= 1000;
    ctr_buffer_add_fixed(text, number,
                         fabs(number) >= 100 || number == 0 ? 0
                         : fabs(number) >= 10               ? 1
                                                            : 2);
    ctr_buffer_repeat(text, *suffix, *suffix != ' ');
}

/* The highest of the rows from first on, or not a number. */
static double highest_of(const struct map *map, size_t first, size_t count,
                         const struct ctr_row **where)
{
    double highest = NAN;

    for (size_t i = first; i < first + count && i < map->rows.count; i++) {
        double value = ctr_figure_value(&map->figure, map->rows.items[i]);

        if (isnan(highest) ? !isnan(value) : value > highest) {
            highest = value;
            *where = map->rows.items[i];
        }
    }
    return highest;
}

static void add_cell(struct ctr_buffer *text, double value, double highest, size_t width,
                     bool has_colour)
{
    /* The lowest shade is for 0 alone. */
    size_t shade =
        value > 0 && highest > 0 ? 1 + (size_t)(value / highest * (SHADES - 2) + 0.5) : 0;

    if (isnan(value)) {
        ctr_buffer_repeat(text, '?', width);
    } else if (has_colour) {
        ctr_buffer_printf(text, "\033[48;5;%dm%*s\033[m", colours[shade], (int)width, "");
    } else {
        ctr_buffer_repeat(text, shades[shade], width);
    }
}

static void add_title(struct ctr_buffer *text, const struct map *map, double highest,
                      const struct ctr_row *hottest, size_t merged)
{
    ctr_buffer_add_printable(text, map->figure.name);
    ctr_buffer_add(text, map->figure.event >= 0 ? "/s: " : ": ");
    if (!hottest) {
        ctr_buffer_add(text, "missing\n");
        return;
    }
    ctr_buffer_add(text, "highest ");
    add_short_number(text, highest);
    ctr_buffer_add(text, " on ");
    ctr_subject_add_word(&hottest->subject, text);
    if (merged > 1)
        ctr_buffer_printf(text, "; a cell is the highest of %zu", merged);
    ctr_buffer_add(text, "\n");
}

static void draw_map(struct ctr_buffer *text, const struct map *map, struct ctr_screen room)
{
    size_t across = room.columns - LABEL_WIDTH, width = 1;

    /* A round number of cells to a line makes a CPU easy to find. */
    if (map->rows.count <= across / 2 / CELLS_IN_A_RUN * CELLS_IN_A_RUN * room.lines)
        across /= width = 2;
    across -= across > CELLS_IN_A_RUN ? across % CELLS_IN_A_RUN : 0;

    size_t merged = howmany(map->rows.count, across * room.lines);
    const struct ctr_row *hottest = NULL, *ignored;
    double highest = highest_of(map, 0, map->rows.count, &hottest);
    add_title(text, map, highest, hottest, merged);
    for (size_t first = 0; first < map->rows.count; ctr_buffer_add(text, "\n")) {
        size_t start = text->length;

        ctr_subject_add_word(&map->rows.items[first]->subject, text);
        text->length = text->length - start < LABEL_WIDTH ? text->length : start + LABEL_WIDTH - 1;
        ctr_buffer_repeat(text, ' ', LABEL_WIDTH - (text->length - start));
        for (size_t cell = 0; cell < across && first < map->rows.count; cell++, first += merged)
            add_cell(text, highest_of(map, first, merged, &ignored), highest, width,
                     room.has_colour);
    }
}

void ctr_heat_draw(const struct ctr_run *run, ctr_rows rows, struct ctr_screen screen,
                   struct ctr_buffer *text)
{
    struct ctr_pool pool = {0};
    CTR_LIST(struct map) maps = {0};

    while (rows.count) {
        ctr_rows of_set = ctr_rows_next_set(&rows);
        ctr_figures figures = ctr_figures_of(&pool, run, of_set.items[0]->set, of_set);

        CTR_EACH (figure, figures)
            CTR_APPEND(&pool, maps) = (struct map){*figure, of_set};
    }

    /* One line is the key, and each map has a title. */
    size_t shown = MIN(maps.count, (screen.lines - 1) / 2);
    for (size_t i = 0; i < shown; i++)
        draw_map(
            text, &maps.items[i],
            (struct ctr_screen){screen.columns, (screen.lines - 1) / shown - 1, screen.has_colour});
    ctr_buffer_add(text, "0 ");
    for (size_t shade = 0; shade < SHADES; shade++)
        add_cell(text, shade ? (double)shade - 0.99 : 0, SHADES - 2, 1, screen.has_colour);
    ctr_buffer_add(text, " highest, ? missing");
    if (shown < maps.count)
        ctr_buffer_printf(text, "; %zu more do not fit", maps.count - shown);
    ctr_buffer_add(text, "\n");
    ctr_pool_free(&pool);
}

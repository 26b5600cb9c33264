#include "cputop/live.h"

#include "cputop/outline.h"
#include "profile/summary.h"

#include <curses.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

enum {
    ESCAPE = 27,
    DELETE = 127,
    ESCAPE_DELAY_MS = 25,
    NOTE_LIMIT = 2
};

static struct {
    SCREEN *screen;
    int fd;
    const struct profile *profile;
    const struct ctr_run *run;
    bool is_shared, is_paused, is_typing;
    size_t first_shown;
} view;

static struct outline outline;

/* From the background, using the terminal would stop us, and a command with us. */
static bool is_in_foreground(void)
{
    return tcgetpgrp(STDIN_FILENO) == getpgrp();
}

bool live_is_possible(int fd)
{
    const char *type = getenv("TERM");

    return isatty(fd) && is_in_foreground() && type && strcmp(type, "dumb") != 0;
}

static void do_nothing(int signal)
{
    (void)signal;
}

/*
 * ncurses takes SIGTSTP over if it has no handler at first. It would then ignore it during each
 * refresh, which throws away a Ctrl-Z that has stopped the command and is still pending for us.
 */
static SCREEN *open_screen(int fd)
{
    sighandler_t before = signal(SIGTSTP, do_nothing);
    SCREEN *screen = newterm(NULL, fd == STDERR_FILENO ? stderr : stdout, stdin);

    signal(SIGTSTP, before);
    return screen;
}

bool live_open(int fd, const struct profile *profile, const struct ctr_run *run, bool is_shared)
{
    setlocale(LC_CTYPE, "");
    view.screen = open_screen(fd);
    if (!view.screen)
        return false;
    view.fd = fd;
    view.profile = profile;
    view.run = run;
    view.is_shared = is_shared;
    outline.keys = request.keys;
    outline.top = request.top;
    outline.graph = request.graph;
    outline.expands_all = request.shows_graph;
    snprintf(outline.filter, sizeof outline.filter, "%s", request.filter);
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(ESCAPE_DELAY_MS);
    return true;
}

/* Draws one row, cut at the edge. The text is printable UTF-8, whatever the terminal's is. */
static void put_row(int row, const char *text, attr_t look)
{
    mbstate_t state = {0};
    int column = 0;

    attrset(look);
    mvhline(row, 0, ' ' | (look & A_REVERSE), COLS);
    for (size_t left = strlen(text); left;) {
        wchar_t character = 0;
        size_t length = mbrtowc(&character, text, left, &state);
        int width = length <= left ? wcwidth(character) : -1;

        if (column + abs(width) > COLS)
            break;
        length = length <= left ? length : 1;
        addnstr(width < 0 ? "?" : text, width < 0 ? 1 : (int)length);
        column += abs(width);
        text += length;
        left -= length;
    }
}

/* Returns how many rows it took. */
static int draw_heading(struct ctr_buffer *text)
{
    int row = 0;

    ctr_buffer_add(text, view.is_paused ? "cputop (paused): " : "cputop: ");
    add_profile_summary(&outline.profile, event_of(view.run), text);
    put_row(row++, ctr_buffer_text(text), A_BOLD);
    for (size_t i = 0; i < view.run->notes.count && i < NOTE_LIMIT; i++) {
        text->length = 0;
        ctr_buffer_add_printable(text, view.run->notes.items[i]);
        put_row(row++, ctr_buffer_text(text), A_DIM);
    }
    text->length = 0;
    ctr_buffer_add(text, " ");
    ranking_add_line(&outline.ranking, NULL, false, text);
    put_row(row++, ctr_buffer_text(text), A_BOLD | A_UNDERLINE);
    return row;
}

static void draw_footing(struct ctr_buffer *text)
{
    text->length = 0;
    if (view.is_typing || *outline.filter) {
        ctr_buffer_add(text, "filter: ");
        ctr_buffer_add_printable(text, outline.filter);
        ctr_buffer_add(text, view.is_typing ? "_  (Enter keeps it, Esc clears it)" : "  ");
    }
    if (!view.is_typing)
        ctr_buffer_printf(text,
                          "q quit  Enter expand  e all  s sort  / filter  g %s  c %s  p pause",
                          graph_style_names[outline.graph.style],
                          outline.graph.is_caller_first ? "caller" : "callee");
    put_row(LINES - 1, ctr_buffer_text(text), A_REVERSE);
}

static void draw(void)
{
    struct ctr_buffer text = {0};

    if (!is_in_foreground())
        return;
    erase();

    int top = draw_heading(&text);
    size_t height = LINES > top + 1 ? (size_t)(LINES - top - 1) : 1;
    if (view.first_shown > outline.cursor)
        view.first_shown = outline.cursor;
    if (view.first_shown + height <= outline.cursor)
        view.first_shown = outline.cursor + 1 - height;
    for (size_t i = view.first_shown; i < view.first_shown + height && outline_line(&outline, i);
         i++)
        put_row(top++, outline_line(&outline, i), i == outline.cursor ? A_REVERSE : A_NORMAL);
    draw_footing(&text);
    attrset(A_NORMAL);
    refresh();
    ctr_buffer_free(&text);
}

void live_update(void)
{
    if (!view.screen)
        return;
    if (!view.is_paused) {
        profile_snapshot(&outline.profile, view.profile);
        outline_rebuild(&outline);
        if (view.is_shared)
            clearok(curscr, true);
    }
    draw();
}

static void type_filter(int key)
{
    size_t length = strlen(outline.filter);

    if (key == ESCAPE)
        length = 0;
    else if (key == KEY_BACKSPACE || key == DELETE || key == '\b')
        while (length && (outline.filter[--length] & 0xc0) == 0x80)
            continue;
    else if (key >= ' ' && key <= UINT8_MAX && length + 1 < sizeof outline.filter)
        outline.filter[length++] = (char)key;
    outline.filter[length] = '\0';
    view.is_typing = key != ESCAPE && key != '\n' && key != KEY_ENTER;
    outline.cursor = 0;
}

/* Whether it was a key that only moves. */
static bool take_motion(int key)
{
    const struct {
        int key;
        long lines;
    } motions[] = {{KEY_DOWN, 1},          {'j', 1},
                   {KEY_UP, -1},           {'k', -1},
                   {KEY_NPAGE, LINES / 2}, {KEY_PPAGE, -LINES / 2},
                   {KEY_END, INT32_MAX},   {KEY_HOME, -INT32_MAX}};

    for (size_t i = 0; i < CTR_LENGTH(motions); i++) {
        if (motions[i].key == key) {
            outline_move(&outline, motions[i].lines);
            return true;
        }
    }
    return false;
}

static void take_command(int key)
{
    switch (key) {
    case '\n':
    case ' ':
    case KEY_ENTER:
        outline_toggle(&outline);
        break;
    case 'e':
        outline.expands_all = !outline.expands_all;
        outline.toggled.count = 0;
        break;
    case 's':
        outline.keys = 1U << (__builtin_ctz(outline.keys) + 1) % SORT_KEYS;
        outline.toggled.count = outline.cursor = 0;
        break;
    case 'g':
        outline.graph.style = (outline.graph.style + 1) % GRAPH_STYLES;
        break;
    case 'c':
        outline.graph.is_caller_first = !outline.graph.is_caller_first;
        break;
    case 'p':
        view.is_paused = !view.is_paused;
        break;
    case '/':
        view.is_typing = true;
        break;
    case ESCAPE:
        *outline.filter = '\0';
        break;
    default:
        break;
    }
}

bool live_take_keys(void)
{
    for (int key; view.screen && is_in_foreground() && (key = getch()) != ERR; draw()) {
        if (!view.is_typing && key == 'q')
            return false;
        if (!view.is_typing && take_motion(key))
            continue;
        (view.is_typing ? type_filter : take_command)(key);
        outline_rebuild(&outline);
    }
    return true;
}

void live_redraw(void)
{
    struct winsize size;

    if (!view.screen)
        return;
    if (ioctl(view.fd, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
        resize_term(size.ws_row, size.ws_col);
    clearok(curscr, true);
    draw();
}

void live_step_aside(void)
{
    if (view.screen && !isendwin())
        endwin();
}

void live_close(void)
{
    if (!view.screen)
        return;
    live_step_aside();
    delscreen(view.screen);
    outline_free(&outline);
    memset(&view, 0, sizeof view);
}

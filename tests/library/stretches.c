/*
 * Counts stretches of busy work with a preset, and runs a shell command before each.
 *
 * usage: stretches handle|regions PRESET MILLISECONDS COMMAND...
 *
 * It prints a line of JSON for each stretch of a handle, or the regions' report.
 */
#include "../lib/workload.h"

#include <counters.h>
#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    ROOM = 64
};

static void run(const char *command)
{
    if (system(command) != 0)
        errx(1, "'%s' failed", command);
}

static void print_stretch(struct counters *counters)
{
    struct counters_value values[ROOM];
    enum counters_quality worst = COUNTERS_EXACT;

    counters_read(counters, values, ROOM, NULL);
    for (size_t i = 0; i < counters_event_count(counters); i++)
        worst = values[i].quality > worst ? values[i].quality : worst;
    printf("{\"type\":\"stretch\",\"quality\":%d,\"metrics\":{", worst);
    for (size_t i = 0; i < counters_metric_count(counters); i++) {
        double value = counters_metric(counters, i, values, counters_seconds(counters));

        printf("%s\"%s\":%f", i ? "," : "", counters_metric_name(counters, i),
               isnan(value) ? -1 : value);
    }
    puts("}}");
}

static void count_with_handle(const struct counters_options *options, double ms, char **commands)
{
    struct counters_error error;
    struct counters *counters = counters_open(options, &error);

    if (!counters)
        errx(1, "%s", error.message);
    for (; *commands; commands++) {
        run(*commands);
        counters_reset(counters, NULL);
        counters_start(counters, NULL);
        spin_for(ms, 10000);
        counters_stop(counters, NULL);
        print_stretch(counters);
    }
    counters_close(counters);
}

/* Each stretch is a region, with calls that are shorter than a turn of the multiplexing. */
static void count_regions(const struct counters_options *options, double ms, char **commands)
{
    struct counters_error error;
    struct counters_regions *regions = counters_regions_open(options, &error);

    if (!regions)
        errx(1, "%s", error.message);
    for (char name[] = "a"; *commands; commands++, name[0]++) {
        run(*commands);
        for (int call = 0; call < ms; call++) {
            counters_region_begin(regions, name, NULL);
            spin_for(1, 10000);
            counters_region_end(regions, name, NULL);
        }
    }
    counters_regions_report(regions, "json", "-", NULL);
    counters_regions_close(regions);
}

int main(int argc, char **argv)
{
    if (argc < 5)
        errx(2, "usage: stretches handle|regions PRESET MILLISECONDS COMMAND...");
    (strcmp(argv[1], "regions") == 0 ? count_regions : count_with_handle)(
        &(struct counters_options){.preset = argv[2]}, strtod(argv[3], NULL), argv + 4);
    return 0;
}

#include "machine/sensors.h"

#include "base/library.h"
#include "base/parse.h"

#include <ctype.h>
#include <math.h>
#include <sensors/sensors.h>
#include <stdlib.h>

static struct {
    CTR_FUNCTION(sensors_init);
    CTR_FUNCTION(sensors_get_detected_chips);
    CTR_FUNCTION(sensors_snprintf_chip_name);
    CTR_FUNCTION(sensors_get_features);
    CTR_FUNCTION(sensors_get_subfeature);
    CTR_FUNCTION(sensors_get_label);
    CTR_FUNCTION(sensors_get_value);
} library;

static const struct reading {
    sensors_feature_type feature;
    sensors_subfeature_type input;
    enum ctr_sensor_kind kind;
    const char *unit;
} readings[] = {
    {SENSORS_FEATURE_TEMP, SENSORS_SUBFEATURE_TEMP_INPUT, CTR_TEMPERATURE, "celsius"},
    {SENSORS_FEATURE_POWER, SENSORS_SUBFEATURE_POWER_INPUT, CTR_POWER, "watts"},
    {SENSORS_FEATURE_POWER, SENSORS_SUBFEATURE_POWER_AVERAGE, CTR_POWER, "watts"},
    {SENSORS_FEATURE_FAN, SENSORS_SUBFEATURE_FAN_INPUT, CTR_OTHER_SENSOR, "rpm"},
    {SENSORS_FEATURE_IN, SENSORS_SUBFEATURE_IN_INPUT, CTR_OTHER_SENSOR, "volts"},
    {SENSORS_FEATURE_CURR, SENSORS_SUBFEATURE_CURR_INPUT, CTR_OTHER_SENSOR, "amperes"},
};

/* The drivers that measure a CPU package. Each makes one chip a package, in address order. */
static const char *const cpu_drivers[] = {"coretemp", "k10temp", "zenpower", "fam15h_power",
                                          "apm_xgene"};

static bool start_library(struct ctr_error *error)
{
    static bool started;
    const struct ctr_symbol symbols[] = {
        CTR_SYMBOL(library, sensors_init),
        CTR_SYMBOL(library, sensors_get_detected_chips),
        CTR_SYMBOL(library, sensors_snprintf_chip_name),
        CTR_SYMBOL(library, sensors_get_features),
        CTR_SYMBOL(library, sensors_get_subfeature),
        CTR_SYMBOL(library, sensors_get_label),
        CTR_SYMBOL(library, sensors_get_value),
    };

    if (started)
        return true;
    if (!ctr_library_load(CTR_SONAME_SENSORS, symbols, CTR_LENGTH(symbols), error))
        return false;
    int code = library.sensors_init(NULL);
    started = code == 0;
    return started || ctr_fail(error, EIO,
                               "libsensors did not start (its error %d); check that /sys is "
                               "mounted and that `sensors` runs",
                               code);
}

/* A chip's socket is its rank among its driver's chips, if there is one for each socket. */
static int socket_of_chip(struct ctr_machine *machine, const sensors_chip_name *chip)
{
    const struct ctr_topology *topology = ctr_topology(machine);
    const sensors_chip_name *other;
    int rank = 0, chips = 0, sockets = 0;
    bool measures_cpu = ctr_names_have(&CTR_NAMES(cpu_drivers), chip->prefix);

    for (int next = 0; (other = library.sensors_get_detected_chips(NULL, &next));) {
        if (strcmp(other->prefix, chip->prefix) != 0)
            continue;
        chips++;
        rank += other->addr < chip->addr;
    }
    CTR_EACH (place, topology->places)
        sockets = place->socket >= sockets ? place->socket + 1 : sockets;
    return measures_cpu && chips == sockets ? rank : -1;
}

static const char *make_key(struct ctr_pool *pool, const char *label, const char *unit)
{
    char *key = ctr_pool_printf(pool, "%s_%s", label, unit);

    for (char *letter = key; *letter; letter++)
        *letter = (char)(isalnum((unsigned char)*letter) ? tolower((unsigned char)*letter) : '_');
    return key;
}

static void add_feature(struct ctr_pool *pool, ctr_sensors *sensors, struct ctr_sensor sensor,
                        const sensors_feature *feature)
{
    for (const struct reading *reading = readings; reading < readings + CTR_LENGTH(readings);
         reading++) {
        const sensors_subfeature *input =
            feature->type == reading->feature
                ? library.sensors_get_subfeature(sensor.handle, feature, reading->input)
                : NULL;
        if (!input)
            continue;

        char *label = library.sensors_get_label(sensor.handle, feature);
        sensor.label = ctr_pool_copy(pool, label ? label : feature->name);
        free(label);
        sensor.key = make_key(pool, sensor.label, reading->unit);
        CTR_EACH (other, *sensors)
            if (other->handle == sensor.handle && strcmp(other->key, sensor.key) == 0)
                sensor.key = make_key(pool, feature->name, reading->unit);

        const char *core = ctr_after(sensor.label, "Core ");
        uint64_t core_id;
        sensor.core_id = core && ctr_parse_count(core, 10, &core_id) ? (int)core_id : -1;
        sensor.kind = reading->kind;
        sensor.number = input->number;
        CTR_APPEND(pool, *sensors) = sensor;
        return;
    }
}

bool ctr_sensors_list(struct ctr_machine *machine, ctr_sensors *sensors, struct ctr_error *error)
{
    const sensors_chip_name *chip;

    *sensors = (ctr_sensors){0};
    if (!ctr_machine_is_live(machine))
        return ctr_misuse(error, "only the live machine can read sensors; leave out --sysroot");
    if (!start_library(error))
        return false;
    for (int next_chip = 0; (chip = library.sensors_get_detected_chips(NULL, &next_chip));) {
        const sensors_feature *feature;
        char name[128];

        if (library.sensors_snprintf_chip_name(name, sizeof name, chip) < 0)
            continue;
        struct ctr_sensor sensor = {.chip = ctr_pool_copy(&machine->pool, name),
                                    .socket = socket_of_chip(machine, chip),
                                    .handle = chip};
        for (int next = 0; (feature = library.sensors_get_features(chip, &next));)
            add_feature(&machine->pool, sensors, sensor, feature);
    }
    return true;
}

double ctr_sensor_read(const struct ctr_sensor *sensor)
{
    double value;

    return library.sensors_get_value(sensor->handle, sensor->number, &value) == 0 ? value : NAN;
}

const struct ctr_sensor *ctr_sensor_near(const ctr_sensors *sensors, enum ctr_sensor_kind kind,
                                         const struct ctr_place *place)
{
    const struct ctr_sensor *of_socket = NULL;

    CTR_EACH (sensor, *sensors) {
        if (sensor->kind != kind || sensor->socket != place->socket)
            continue;
        if (sensor->core_id >= 0 && sensor->core_id == place->core_id)
            return sensor;
        /* Where AMD gives both, Tctl carries an offset for fan control and Tdie is real. */
        if (sensor->core_id < 0 && (!of_socket || strcmp(sensor->label, "Tdie") == 0))
            of_socket = sensor;
    }
    return of_socket;
}

/* The uncore PMUs of each shape, with the names and encodings that the real drivers publish. */
#include "rigpmu.h"

/* The scale and unit of a count of 64-byte lines */
#define LINES "6.103515625e-5", "MiB"

static const struct rig_format imc_formats[] = {
    {"event", "config:0-7"}, {"umask", "config:8-15"},   {"edge", "config:18"},
    {"inv", "config:23"},    {"thresh", "config:24-31"}, {},
};

static const struct rig_format free_running_formats[] = {
    {"event", "config:0-7"},
    {"umask", "config:8-15"},
    {},
};

static const struct rig_alias skylake_aliases[] = {
    {"clockticks", "event=0x00,umask=0x00"},
    {"cas_count_read", "event=0x04,umask=0x03", LINES},
    {"cas_count_write", "event=0x04,umask=0x0c", LINES},
    {},
};

static const struct rig_format cha_formats[] = {
    {"event", "config:0-7"},
    {"umask", "config:8-15"},
    {"edge", "config:18"},
    {"tid_en", "config:19"},
    {"inv", "config:23"},
    {"thresh", "config:24-31"},
    {"filter_tid", "config1:0-8"},
    {"filter_state", "config1:17-26"},
    {"filter_rem", "config1:32"},
    {"filter_loc", "config1:33"},
    {"filter_all_op", "config1:35"},
    {"filter_nm", "config1:36"},
    {"filter_not_nm", "config1:37"},
    {"filter_opc0", "config1:41-50"},
    {"filter_opc1", "config1:51-60"},
    {"filter_nc", "config1:62"},
    {"filter_isoc", "config1:63"},
    {},
};

static const struct rig_alias icelake_aliases[] = {
    {"clockticks", "event=0x00,umask=0x00"},
    {"cas_count_read", "event=0x04,umask=0x0f", LINES},
    {"cas_count_write", "event=0x04,umask=0x30", LINES},
    {},
};

static const u64 icelake_free_configs[] = {0x10ff, 0x20ff, 0x21ff, 0};

static const struct rig_alias icelake_free_aliases[] = {
    {"dclk", "event=0xff,umask=0x10"},
    {"read", "event=0xff,umask=0x20", LINES},
    {"write", "event=0xff,umask=0x21", LINES},
    {},
};

static const struct rig_alias sapphire_aliases[] = {
    {"clockticks", "event=0x01,umask=0x00"},
    {"cas_count_read", "event=0x05,umask=0xcf", LINES},
    {"cas_count_write", "event=0x05,umask=0xf0", LINES},
    {},
};

static const struct rig_alias subchannel_aliases[] = {
    {"clockticks", "event=0x01,umask=0x00"},
    {"cas_count_read_sch0", "event=0x05,umask=0xcf", LINES},
    {"cas_count_read_sch1", "event=0x06,umask=0xcf", LINES},
    {"cas_count_write_sch0", "event=0x05,umask=0xf0", LINES},
    {"cas_count_write_sch1", "event=0x06,umask=0xf0", LINES},
    {},
};

static const struct rig_format client_formats[] = {
    {"event", "config:0-7"},
    {"chmask", "config:8-11"},
    {"edge", "config:18"},
    {},
};

static const u64 client_free_configs[] = {0x10ff, 0x20ff, 0x30ff, 0};

static const struct rig_alias client_free_aliases[] = {
    {"data_total", "event=0xff,umask=0x10", LINES},
    {"data_read", "event=0xff,umask=0x20", LINES},
    {"data_write", "event=0xff,umask=0x30", LINES},
    {},
};

const struct rig_uncore_shape rig_uncore_shapes[] = {
    {"imc", "uncore_imc", .boxes = 2, .counters = 4, .formats = imc_formats,
     .aliases = skylake_aliases},
    {"imc", "uncore_cha", .boxes = 1, .counters = 4, .formats = cha_formats, .extra_weight = 4},
    {"icx", "uncore_imc", .boxes = 2, .counters = 4, .formats = imc_formats,
     .aliases = icelake_aliases},
    {"icx", "uncore_imc_free_running", .boxes = 1, .configs = icelake_free_configs,
     .formats = free_running_formats, .aliases = icelake_free_aliases},
    {"spr", "uncore_imc", .boxes = 2, .counters = 4, .formats = imc_formats,
     .aliases = sapphire_aliases},
    {"subchannel", "uncore_imc", .boxes = 2, .counters = 4, .formats = imc_formats,
     .aliases = subchannel_aliases},
    {"client", "uncore_imc", .boxes = 2, .counters = 5, .formats = client_formats},
    {"client", "uncore_imc_free_running", .boxes = 2, .configs = client_free_configs,
     .formats = free_running_formats, .aliases = client_free_aliases},
    {},
};

# make            builds into build/bin/, and installs nothing
# make deps       installs the Debian packages that the other targets need
# make install    honours PREFIX and DESTDIR; also make uninstall, make deb
# make demo, test, test-full, lint, bench, format, clean
#
# SANITIZE=1 builds with ASan and UBSan; WERROR=1 makes warnings errors; BUILD names the directory.

VERSION := 0.1.0
BUILD ?= build$(if $(SANITIZE),/sanitize)
MONITORS := cpustat cputrack busstat trapstat
EVERY_PROGRAM := $(MONITORS)
PROGRAMS := $(MONITORS)
SONAME := libcounters.so.0
SHARED_FILE := libcounters.so.$(VERSION)
OBJCOPY ?= objcopy

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 \
	-Wno-format-nonliteral -Wno-missing-field-initializers -Wundef -Wvla $(if $(WERROR),-Werror)
SANITIZERS := $(if $(SANITIZE),-fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all)

# These are loaded on first need, under the names that linking with them would have recorded.
soname = $(shell LC_ALL=C readelf -d $(wildcard $(patsubst -L%,%/lib$(1).so,$(filter -L%,$(LDFLAGS)))) \
	"$$($(CC) -print-file-name=lib$(1).so)" 2>/dev/null | sed -n '/SONAME/{s/.*\[\(.*\)\]/\1/p; q}')
define-soname = $(addprefix -DCTR_SONAME_$(2)=\",$(addsuffix \",$(call soname,$(1))))
SONAMES = $(eval SONAMES := $(call define-soname,pfm,PFM) $(call define-soname,cpuid,CPUID) \
	$(call define-soname,numa,NUMA) $(call define-soname,sensors,SENSORS))$(SONAMES)

SOURCE_FLAGS = -std=gnu11 -D_GNU_SOURCE -I. -Ilibcounters -Ilibcounters/include \
	-DCTR_RELEASE=\"$(VERSION)\" $(SONAMES) $(WARNINGS)
# Without errno, sqrt is an instruction, and a launch does not pay for loading libm.
COMPILE = $(CC) $(SOURCE_FLAGS) -fno-math-errno -fPIC -fvisibility=hidden -ffunction-sections \
	-fdata-sections -MMD -MP $(SANITIZERS) $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) $(SANITIZERS) $(CFLAGS) -Wl,--gc-sections,--as-needed $(LDFLAGS)
LIBRARIES := -ljansson -lm

objects-in = $(patsubst %.c,$(BUILD)/obj/%.o,$(filter-out %.bpf.c,$(wildcard $(1:%=%/*.c))))

API_OBJECTS := $(call objects-in,libcounters/api)
# The tools link with all of the library. Other programs get only what counters.h declares.
ARCHIVE := $(BUILD)/obj/internal.a
CLI_ARCHIVE := $(BUILD)/obj/cli.a

.PHONY: all clean deps demo
.DELETE_ON_ERROR:
.SECONDARY:
.SECONDEXPANSION:

all: $(MONITORS:%=$(BUILD)/bin/%) $(BUILD)/lib/libcounters.a $(BUILD)/lib/libcounters.so

# `make deps test` must have its packages before it compiles, with -j too.
AFTER_DEPS := $(filter deps,$(MAKECMDGOALS))

$(BUILD)/obj/%.o: %.c Makefile | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

$(BUILD)/obj/event_files.c: libcounters/embed events $(sort $(wildcard events/*.events))
	@mkdir -p $(@D)
	$< ctr_event_files $(filter %.events,$^) >$@

$(BUILD)/obj/page_files.c: libcounters/embed $(sort $(wildcard libcounters/report/page/*))
	@mkdir -p $(@D)
	$< ctr_page_files $(filter-out $<,$^) >$@

$(BUILD)/obj/%_files.o: $(BUILD)/obj/%_files.c | $(AFTER_DEPS)
	$(COMPILE) -c $< -o $@

$(ARCHIVE): $(filter-out $(API_OBJECTS),$(call objects-in,libcounters/*)) \
	$(BUILD)/obj/event_files.o $(BUILD)/obj/page_files.o
$(CLI_ARCHIVE): $(call objects-in,cli cli/*)

$(ARCHIVE) $(CLI_ARCHIVE):
	@mkdir -p $(@D)
	rm -f $@
	$(AR) qcs $@ $^

$(MONITORS:%=$(BUILD)/bin/%): $(BUILD)/bin/%: $$(call objects-in,$$*) $(CLI_ARCHIVE) $(ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBRARIES) $(LDLIBS) -o $@

$(BUILD)/lib/libcounters.a: $(API_OBJECTS) $(ARCHIVE)
	@mkdir -p $(@D)
	$(CC) -r -nostdlib $^ -o $(BUILD)/obj/libcounters.o
	$(OBJCOPY) --localize-hidden $(BUILD)/obj/libcounters.o
	rm -f $@
	$(AR) qcs $@ $(BUILD)/obj/libcounters.o

# Its fork handlers and threads' destructors must outlive a dlclose.
$(BUILD)/lib/libcounters.so: $(API_OBJECTS) $(ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) -shared -Wl,-soname,$(SONAME),-z,nodelete $^ $(LIBRARIES) $(LDLIBS) -o $(@D)/$(SHARED_FILE)
	ln -sf $(SHARED_FILE) $(@D)/$(SONAME)
	ln -sf $(SONAME) $@

deps:
	packaging/install-deps $(filter-out deps,$(MAKECMDGOALS))

demo: all
	@docs/demo $(BUILD)/bin

clean:
	rm -rf build

include companions/companions.mk packaging/install.mk tests/tests.mk
-include $(wildcard $(BUILD)/obj/*/*.d $(BUILD)/obj/*/*/*.d)

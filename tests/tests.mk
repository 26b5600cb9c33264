# The tests, the lint and the benchmarks. The top Makefile includes this.

HELPERS := $(patsubst %.c,$(BUILD)/tests/%,$(notdir $(wildcard tests/workloads/*.c tests/bench/*.c)))
LIBRARY_USERS := $(patsubst tests/library/%.c,$(BUILD)/tests/%,$(wildcard tests/library/*.c))
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/tests/%,$(wildcard tests/unit/*_test.c))

.PHONY: arm64 stress fuzz fuzzers test test-full test-programs test-host test-sanitized bench lint lint-built format

# Workloads are never sanitized: their counts are the known answers.
BUILD_HELPER = $(CC) -std=gnu11 -D_GNU_SOURCE $(WARNINGS) -O2 -g -pthread $(LDFLAGS) $< -o $@

$(BUILD)/tests/%: tests/workloads/%.c tests/lib/workload.h | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(BUILD_HELPER)

$(BUILD)/tests/%: tests/bench/%.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(BUILD_HELPER)

$(BUILD)/tests/%_test: $(BUILD)/obj/tests/unit/%_test.o $(API_OBJECTS) $(ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) $(filter %.o,$^) $(filter %.a,$^) $(LIBRARIES) -lcmocka -o $@

$(BUILD)/tests/statistics_test: $(BUILD)/obj/cputrack/statistics.o

$(LIBRARY_USERS): $(BUILD)/tests/%: $(BUILD)/obj/tests/library/%.o $(BUILD)/lib/libcounters.so
	@mkdir -p $(@D)
	$(LINK) $< -L$(BUILD)/lib -lcounters -Wl,-rpath,'$$ORIGIN/../lib' -o $@

test-programs: all $(HELPERS) $(UNIT_TESTS) $(LIBRARY_USERS)

# Everything, cross-built into $(BUILD)/arm64.
arm64:
	sysroot=$$(tests/guest/rig/fetch arm64-sysroot) && \
	$(MAKE) BUILD=$(BUILD)/arm64 WERROR=1 $(foreach tool,CC=gcc AR=ar OBJCOPY=objcopy,$(subst =,=aarch64-linux-gnu-,$(tool))) \
		CPPFLAGS="-isystem $$sysroot/usr/include" \
		LDFLAGS="$(foreach path,$$sysroot/usr/lib $$sysroot/lib,-L$(path)/aarch64-linux-gnu -Wl,-rpath-link,$(path)/aarch64-linux-gnu)" \
		all $(BUILD)/arm64/tests/count

test: test-programs
	tests/run $(BUILD) unit cli vendor guest install docs

test-host: test-programs
	tests/run $(BUILD) unit cli

# What needs heavy packages: a browser and a Prometheus server.
test-full: test-programs
	tests/run $(BUILD) full

stress: test-programs
	BATS_TEST_TIMEOUT=900 tests/run $(BUILD) stress

test-sanitized:
	$(MAKE) SANITIZE=1 test-host

# Each fuzzer runs for FUZZ_SECONDS, and keeps what it has learnt in build/fuzz/corpus/.
FUZZERS := $(patsubst tests/fuzz/%.c,$(BUILD)/tests/%,$(wildcard tests/fuzz/*_fuzzer.c))
FUZZ_SECONDS ?= 30

# One that is named after a companion also gets all of that but its main.
fuzzed = $(filter $(COMPANIONS),$(firstword $(subst _, ,$(1))))
parts-of = $(foreach name,$(1),$(filter-out %/$(name).o %/main.o,$(call objects-in,$(name) companions/$(name))))

$(FUZZERS): $(BUILD)/tests/%: $(BUILD)/obj/tests/fuzz/%.o $(BUILD)/obj/tests/fuzz/input.o \
		$$(call parts-of,$$(call fuzzed,$$*)) $(SHARED_ARCHIVES) $(CLI_ARCHIVE) $(ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) -fsanitize=fuzzer $(filter %.o,$^) $(filter %.a,$^) $($(call fuzzed,$*)_LIBRARIES) \
		$(symbols_LIBRARIES) $(LIBRARIES) -o $@

$(filter $(BUILD)/tests/procstat_%,$(FUZZERS)): $(BUILD)/obj/tests/fuzz/reports.o
$(BUILD)/tests/procfs_fuzzer: $(call parts-of,cpustat)
$(BUILD)/tests/tables_fuzzer: $(call parts-of,busstat trapstat)
$(BUILD)/tests/events_fuzzer $(BUILD)/tests/sysfs_fuzzer: $(BUILD)/obj/busstat/device_events.o

fuzz: test-programs
	$(MAKE) BUILD=$(BUILD)/fuzz CC=clang SANITIZE=1 CFLAGS='-O1 -g -fsanitize=fuzzer-no-link' fuzzers
	tests/fuzz/run $(BUILD) $(FUZZ_SECONDS) $(ONLY)

fuzzers: $(FUZZERS)

bench: test-programs
	tests/bench/run $(BUILD) $(SECTIONS)

lint: | $(AFTER_DEPS)
	$(MAKE) BUILD=build/lint WERROR=1 lint-built

# The linters read the headers that this build generates.
lint-built: test-programs
	tests/layers $(ARCHIVE) $(API_OBJECTS)
	tests/lint $(SOURCE_FLAGS)

format:
	tests/lint --format

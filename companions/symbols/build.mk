symbols_HEADERS := elfutils/libdw.h gelf.h libiberty/demangle.h
symbols_LIBRARIES := -ldw -lelf -liberty

$(BUILD)/tests/symbolize: $(BUILD)/obj/tests/symbols/symbolize.o $(BUILD)/obj/symbols.a $(CLI_ARCHIVE) $(ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) $^ $(symbols_LIBRARIES) $(LIBRARIES) $(LDLIBS) -o $@

# Only where some companion can be built.
test-programs: $$(if $$(filter $$(COMPANIONS),$$(PROGRAMS)),$(BUILD)/tests/symbolize)

# The names of system calls, by number, for each ABI of the architecture that is being built for.
$(BUILD)/generated/syscalls_native.h: companions/symbols/build.mk | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) -E -dM -include sys/syscall.h -x c /dev/null | \
		sed -n 's/^#define SYS_\([a-z0-9_]*\) .*/[SYS_\1] = "\1",/p' | LC_ALL=C sort >$@

$(BUILD)/generated/syscalls%32.h: companions/symbols/build.mk | $(AFTER_DEPS)
	@mkdir -p $(@D)
	printf '#ifdef __x86_64__\n#include <asm/$(subst syscalls,unistd,$(@F))>\n#endif\n' | $(CC) $(CPPFLAGS) -E -dM -x c - | \
		sed -n 's/^#define __NR_\([a-z0-9_]*\) \(.* \)\{0,1\}\([0-9]*\))*$$/[\3] = "\1",/p' | LC_ALL=C sort >$@

$(BUILD)/obj/companions/symbols/syscalls.o: $(patsubst %,$(BUILD)/generated/syscalls_%.h,native 32 x32)

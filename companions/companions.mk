# The companions. Each is built only where all that it needs is installed.
# companions/NAME/build.mk sets NAME_HEADERS and NAME_LIBRARIES, and may set NAME_COMMANDS.

include $(wildcard companions/*/build.mk)

# These are libraries, in the order of linking.
SHARED_PARTS := profile symbols
SHARED_ARCHIVES := $(SHARED_PARTS:%=$(BUILD)/obj/%.a)
COMPANIONS := $(filter-out $(SHARED_PARTS),$(patsubst companions/%/build.mk,%,$(wildcard companions/*/build.mk)))
EVERY_PROGRAM += $(COMPANIONS)
SOURCE_FLAGS += -Icompanions -isystem $(BUILD)/generated

lacking = $(shell for header in $(symbols_HEADERS) $($(1)_HEADERS); do \
		$(CC) $(CPPFLAGS) -E -include $$header -x c /dev/null >/dev/null 2>&1 || echo $$header; done; \
	for library in $(filter -l%,$(symbols_LIBRARIES) $($(1)_LIBRARIES)); do \
		$(CC) $(LDFLAGS) -shared -nostdlib $$library -o /dev/null 2>/dev/null || echo lib$${library#-l}; done; \
	for command in $($(1)_COMMANDS); do command -v $$command >/dev/null || echo $$command; done)

# With deps as a goal they are about to be installed.
$(foreach name,$(COMPANIONS),$(eval $(name)_LACKS := $(if $(AFTER_DEPS),,$(call lacking,$(name)))))
LEFT_OUT := $(foreach name,$(COMPANIONS),$(if $($(name)_LACKS),$(name)))
PROGRAMS += $(filter-out $(LEFT_OUT),$(COMPANIONS))

all: $(PROGRAMS:%=$(BUILD)/bin/%)
	@$(foreach name,$(LEFT_OUT),echo 'left out $(name), for lack of $($(name)_LACKS); "make deps" installs that';) true

$(SHARED_ARCHIVES): $(BUILD)/obj/%.a: $$(call objects-in,companions/$$*)
	rm -f $@
	$(AR) qcs $@ $^

$(COMPANIONS:%=$(BUILD)/bin/%): $(BUILD)/bin/%: $$(call objects-in,companions/$$*) $(SHARED_ARCHIVES) \
		$(CLI_ARCHIVE) $(ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) $^ $($*_LIBRARIES) $(symbols_LIBRARIES) $(LIBRARIES) $(LDLIBS) -o $@

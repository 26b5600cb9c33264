$(BUILD)/obj/profile_files.c: libcounters/embed $(sort $(wildcard companions/profile/page/*))
	@mkdir -p $(@D)
	$< profile_files $(filter-out $<,$^) >$@

$(BUILD)/obj/profile.a: $(BUILD)/obj/profile_files.o

$(BUILD)/tests/profile_test: $(BUILD)/obj/tests/unit/profile_test.o $(BUILD)/obj/profile.a $(CLI_ARCHIVE) $(ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBRARIES) -lcmocka -o $@

$(BUILD)/obj/profile_files.c: libcounters/embed $(sort $(wildcard companions/profile/page/*))
	@mkdir -p $(@D)
	$< profile_files $(filter-out $<,$^) >$@

$(BUILD)/obj/profile.a: $(BUILD)/obj/profile_files.o

# The parts of rdmactl that have unit tests. Their objects come after libcore.a, so it is named again.

$(BUILD)/tests/unit/test-redact $(BUILD)/tests/unit/test-explain-catalogue: LDLIBS += $(BUILD)/libcore.a $(OUR_LIBS)
$(BUILD)/tests/unit/test-redact: $(call objects,rdmactl/format/redact.c rdmactl/format/disguise.c)
$(BUILD)/tests/unit/test-explain-catalogue: \
	$(call objects,$(addprefix rdmactl/doctor/explain/,catalogue-*.c cqe.c pattern.c recognise.c))

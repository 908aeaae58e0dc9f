# The parts of rdmactl that have unit tests.

$(BUILD)/tests/unit/test-redact: $(call objects,rdmactl/format/redact.c rdmactl/format/disguise.c)
$(BUILD)/tests/unit/test-explain-catalogue: \
	$(call objects,$(addprefix rdmactl/doctor/explain/,catalogue-*.c cqe.c pattern.c recognise.c))

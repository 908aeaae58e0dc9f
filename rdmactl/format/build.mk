$(BUILD)/tests/unit/test-redact: $(call objects,rdmactl/format/redact.c rdmactl/format/disguise.c)

# libFuzzer targets. fuzz-NAME.c is one, and seeds/NAME holds its first inputs, which are synthetic. It links
# libcore.a, and whatever else is named for it here. `make fuzz` is a short run that is the same each time;
# FUZZ_OPTIONS=-max_total_time=600 makes a real one. A failing input is saved in $(BUILD)/fuzz.

FUZZ_CC ?= clang
FUZZ_OPTIONS ?= -seed=1 -runs=200000
FUZZ_NAMES := $(patsubst tests/fuzz/fuzz-%.c,%,$(wildcard tests/fuzz/fuzz-*.c))
FUZZERS := $(FUZZ_NAMES:%=$(BUILD)/tests/fuzz/fuzz-%)

$(BUILD)/tests/fuzz/fuzz-wire: $(call objects,rdmactl/probe/wire.c)

$(FUZZERS): LDFLAGS += -fsanitize=fuzzer
$(FUZZERS): %: %.o $(BUILD)/libcore.a
	$(link)

.PHONY: fuzz $(FUZZ_NAMES:%=run-fuzz-%)

test-long: fuzz
fuzz:
	@$(NEED) packages.txt .ci/packages.txt
	@$(SUBMAKE) BUILD=$(BUILD)/fuzz CC=$(FUZZ_CC) CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link' \
		$(FUZZ_NAMES:%=run-fuzz-%)

$(FUZZ_NAMES:%=run-fuzz-%): run-fuzz-%: $(BUILD)/tests/fuzz/fuzz-%
	@rm -rf $(BUILD)/corpus/$* && mkdir -p $(BUILD)/corpus/$*
	@$< $(FUZZ_OPTIONS) -max_len=8192 -artifact_prefix=$(BUILD)/$*- $(BUILD)/corpus/$* tests/fuzz/seeds/$* \
		2>$(BUILD)/$*.log || { tail -n 60 $(BUILD)/$*.log; exit 1; }
	@echo "  FUZZ  $*: $$(tail -n 1 $(BUILD)/$*.log)"

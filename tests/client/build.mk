$(eval $(call client_programs,tests/client))

$(BUILD)/tests/client/table-shell: $(call objects,rdmad/core/base/errno-name.c)

unit-tests: $(BUILD)/tests/client/table-shell
lab-programs: $(BUILD)/tests/client/keep-asking

# `make fuzz` runs each libFuzzer target of test/fuzz/targets under ASan and UBSan. See docs/development.md.

FUZZ ?= $(basename $(notdir $(wildcard test/fuzz/targets/*.c)))
FUZZ_SECONDS ?= 300
FUZZ_CC ?= clang
FUZZ_CFLAGS := -O1 -g -fsanitize=address,undefined,fuzzer-no-link -fno-omit-frame-pointer

$(BUILD)/obj/test/fuzz/%.o: LK_CPPFLAGS += $(UTIL_CPPFLAGS) -Itest

$(BUILD)/targets/%: $(BUILD)/obj/test/fuzz/targets/%.o $(call objects,$(wildcard test/fuzz/*.c)) $(UTIL_ARCHIVE)
	@mkdir -p $(@D)
	$(UTIL_LINK) -fsanitize=fuzzer $^ $(UTIL_LIBS) -ljansson -o $@

$(BUILD)/fuzz/inputs/%: | all
	mkdir -p $@.new
	cd $@.new && CC='$(CC)' PYTHONPATH='$(CURDIR)/test' LEKHA_TEST_BUILD='$(abspath $(BUILD))' $(PYTHON) -B -m fuzz.seeds $*
	mv $@.new $@

.PHONY: fuzz fuzz-targets
fuzz-targets:
	$(MAKE) BUILD=$(BUILD)/fuzz CC='$(FUZZ_CC)' CFLAGS='$(FUZZ_CFLAGS)' $(FUZZ:%=$(BUILD)/fuzz/targets/%)

# The inputs that a run finds stay for the next one. test/conftest.py has the reason for the option of ASan.
fuzz: fuzz-targets $(FUZZ:%=$(BUILD)/fuzz/inputs/%)
	set -e; for name in $(FUZZ); do \
		ASAN_OPTIONS=intercept_tls_get_addr=0 UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1 \
		$(BUILD)/fuzz/targets/$$name -max_total_time=$(FUZZ_SECONDS) \
			-timeout=10 -malloc_limit_mb=512 -close_fd_mask=3 -print_final_stats=1 $(FUZZ_FLAGS) \
			-artifact_prefix=$(BUILD)/fuzz/$$name- $(BUILD)/fuzz/inputs/$$name; \
	done

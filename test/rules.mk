# Tests. pytest runs them all, the C ones of test/unit too. The programs that tests profile are built by the tests.

UNIT_TESTS := $(patsubst test/unit/%.c,$(BUILD)/test/%,$(wildcard test/unit/*.c))
TEST_PRODUCTS += $(UNIT_TESTS)

$(BUILD)/obj/test/unit/%.o: LK_CPPFLAGS += $(UTIL_CPPFLAGS) -Itest
$(BUILD)/obj/test/unit/%.o: LK_CFLAGS += $(SANITIZE_FLAGS)

$(BUILD)/test/%: $(BUILD)/obj/test/unit/%.o $(UTIL_ARCHIVE)
	@mkdir -p $(@D)
	$(UTIL_LINK) $^ $(COMMAND_LIBS) $(sqlite_libs) $(UTIL_LIBS) -lcmocka -o $@

# Programs of benchmarks that use the library's internal functions.
BENCH_PROGRAMS := $(addprefix $(BUILD)/bench/,read_all dense_log steady_logs repeat_log widen_log)

$(BUILD)/obj/test/bench/%.o: LK_CPPFLAGS += $(UTIL_CPPFLAGS)

$(BUILD)/bench/%: $(BUILD)/obj/test/bench/%.o $(UTIL_ARCHIVE)
	@mkdir -p $(@D)
	$(UTIL_LINK) $^ $(sqlite_libs) $(UTIL_LIBS) -o $@

$(addprefix $(BUILD)/tidy/test/runtime/programs/,faults/% sites/% coroutines%): TIDY_FLAGS += $(mpich_cflags) $(hdf5_cflags)

PYTEST = CC='$(CC)' LEKHA_TEST_CORPUS='$(abspath $(CORPUS))' LEKHA_TEST_OLD_SYSTEM='$(abspath $(OLD_SYSTEM))' \
	$(PYTHON) -B -m pytest -c test/pytest.ini -n $(JOBS)

# $(call run_tests,BUILD_FOLDER,USUAL_TESTS). TESTS narrows a run: make check TESTS='test/cli -k parser'
run_tests = LEKHA_TEST_BUILD='$(abspath $(1))' $(PYTEST) $(or $(TESTS),$(2))

.PHONY: test-products check build-sanitized check-sanitized build-races check-races bench
test-products: all $(TEST_PRODUCTS)

check: test-products
	$(call run_tests,$(BUILD),test)

build-sanitized: $(RUNTIME)
	$(MAKE) BUILD=$(BUILD)/sanitized RUNTIME_FROM=$(BUILD) SANITIZE=address,undefined CFLAGS='-O1 -g1' test-products

check-sanitized: build-sanitized
	$(call run_tests,$(BUILD)/sanitized,test/unit test/cli)

# The tests that start every thread of the commands. test/runtime/test_races.py does the same for the runtime.
THREADED_TESTS := test/cli/test_parser_threads.py test/cli/test_traces.py test/cli/test_to_adios.py \
	-k 'parser_threads or long_tables or busy_threads'

build-races: $(RUNTIME)
	$(MAKE) BUILD=$(BUILD)/threads RUNTIME_FROM=$(BUILD) SANITIZE=thread CFLAGS='-O0 -g1' WITHOUT=hdf5 all

check-races: build-races
	$(call run_tests,$(BUILD)/threads,$(THREADED_TESTS))

include test/old-system.mk
include test/newer-libraries.mk
include test/data-frames.mk

# DARSHAN, DFTRACER, RECORDER and MPIP are the prefixes of installed peers to compare with. BENCH names the benchmarks
# to run.
bench: all $(BENCH_PROGRAMS)
	CC='$(CC)' $(PYTHON) -B test/bench/run.py --build $(BUILD) $(if $(DARSHAN),--darshan $(DARSHAN)) \
		$(if $(DFTRACER),--dftracer $(DFTRACER)) $(if $(RECORDER),--recorder $(RECORDER)) \
		$(if $(CORPUS),--corpus $(CORPUS)) $(if $(MPIP),--mpip $(MPIP)) $(BENCH)

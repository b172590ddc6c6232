# Tests. pytest runs them all, the C ones of test/unit too. The programs that tests profile are built by the tests.

UNIT_TESTS := $(patsubst test/unit/%.c,$(BUILD)/test/%,$(wildcard test/unit/*.c))
TEST_PRODUCTS += $(UNIT_TESTS)

$(BUILD)/obj/test/unit/%.o: LK_CPPFLAGS += $(UTIL_CPPFLAGS) -Itest
$(BUILD)/obj/test/unit/%.o: LK_CFLAGS += $(SANITIZE_FLAGS)

$(BUILD)/test/%: $(BUILD)/obj/test/unit/%.o $(UTIL_ARCHIVE)
	@mkdir -p $(@D)
	$(UTIL_LINK) $^ $(COMMAND_LIBS) $(UTIL_LIBS) -lcmocka -o $@

# Programs of benchmarks that use the library's internal functions.
BENCH_PROGRAMS := $(addprefix $(BUILD)/bench/,read_all dense_log steady_logs repeat_log widen_log)

$(BUILD)/obj/test/bench/%.o: LK_CPPFLAGS += $(UTIL_CPPFLAGS)

$(BUILD)/bench/%: $(BUILD)/obj/test/bench/%.o $(UTIL_ARCHIVE)
	@mkdir -p $(@D)
	$(UTIL_LINK) $^ $(UTIL_LIBS) -o $@

# The oldest supported system: gcc 7.5 and glibc 2.28, from conda-forge. `make old-system` fetches it, with the optional
# libraries that conda-forge has. The tests that need it are skipped until then.
OLD_SYSTEM ?= $(wildcard $(BUILD)/old-system)
OLD_PACKAGES := gcc_impl_linux-64=7.5 sysroot_linux-64=2.28 zlib bzip2 zstd libarchive libdeflate jansson elfutils \
	'hdf5=*=nompi*' 'adios2=*=nompi*'

.PHONY: old-system check-old-system
old-system: | $(BUILD)/old-system
$(BUILD)/old-system:
	@command -v micromamba >/dev/null || { echo 'lekha: the old system is fetched by micromamba, which is not on PATH' >&2; exit 1; }
	micromamba create --yes --quiet --prefix $(abspath $@) --override-channels --channel conda-forge $(OLD_PACKAGES) || \
		{ rm -rf $@; exit 1; }

# Builds everything with that system. It is also the build with ADIOS2. conda-forge has no OTF or OTF2, so those are this
# machine's, and need a newer glibc than the linker is given.
OLD_PREFIX = $(abspath $(or $(OLD_SYSTEM),$(BUILD)/old-system))
OLD_SETTINGS = CC=$(OLD_PREFIX)/bin/x86_64-conda-linux-gnu-gcc CFLAGS=-O0 WITH=all,adios2 \
	$(foreach name,ZLIB BZIP2 ZSTD LIBARCHIVE LIBDEFLATE JANSSON ELFUTILS HDF5 ADIOS2,$(name)_ROOT=$(OLD_PREFIX)) \
	$(call from_this_machine,OTF,otf,open-trace-format) $(call from_this_machine,OTF2,otf2,open-trace-format2)
from_this_machine = $(1)_CFLAGS='$($(2)_cflags) -idirafter /usr/include' \
	$(1)_LIBS='$(shell $(CC) -print-file-name=lib$(3).so) -Wl,--allow-shlib-undefined'

check-old-system: $(if $(OLD_SYSTEM),,old-system)
	$(MAKE) BUILD=$(BUILD)/old $(OLD_SETTINGS) all
	LEKHA_TEST_BUILD='$(abspath $(BUILD)/old)' LEKHA_TEST_OLD_SYSTEM='$(OLD_PREFIX)' $(PYTEST) \
		$(or $(TESTS),test/packaging/test_old_system.py test/cli/test_to_adios.py)

PYTEST = CC='$(CC)' LEKHA_TEST_CORPUS='$(abspath $(CORPUS))' $(PYTHON) -B -m pytest -c test/pytest.ini -n $(JOBS)

.PHONY: test-products check check-sanitized check-races bench
test-products: all $(TEST_PRODUCTS)

# TESTS narrows a run: make check TESTS='test/cli -k parser'
check: test-products
	LEKHA_TEST_BUILD='$(abspath $(BUILD))' LEKHA_TEST_OLD_SYSTEM='$(abspath $(OLD_SYSTEM))' $(PYTEST) $(or $(TESTS),test)

check-sanitized:
	$(MAKE) BUILD=$(BUILD)/sanitized SANITIZE=address,undefined CFLAGS='-O1 -g' \
		TESTS=$(call quoted,$(or $(TESTS),test/unit test/cli)) check

# The tests that start every thread of the commands. test/runtime/test_races.py does the same for the runtime.
THREADED_TESTS := test/cli/test_parser_threads.py test/cli/test_traces.py test/cli/test_to_adios.py \
	-k 'parser_threads or long_tables or busy_threads'

check-races:
	$(MAKE) BUILD=$(BUILD)/threads SANITIZE=thread CFLAGS='-O1 -g1' WITHOUT='mpi hdf5' \
		TESTS=$(call quoted,$(THREADED_TESTS)) check

# DARSHAN and MPIP are the prefixes of installed peers to compare with; BENCH names the benchmarks to run.
bench: all $(BENCH_PROGRAMS)
	CC='$(CC)' $(PYTHON) -B test/bench/run.py --build $(BUILD) $(if $(DARSHAN),--darshan $(DARSHAN)) \
		$(if $(CORPUS),--corpus $(CORPUS)) $(if $(MPIP),--mpip $(MPIP)) $(BENCH)

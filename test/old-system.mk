# The oldest supported system, gcc 7.5 with glibc 2.28 on x86-64, as conda-forge has it.
# `make old-system` fetches it. Until then, the tests that need it are skipped.

OLD_SYSTEM ?= $(wildcard $(BUILD)/old-system)
OLD_PACKAGES := gcc_impl_linux-64=7.5 sysroot_linux-64=2.28 zlib bzip2 zstd libarchive libdeflate jansson libsqlite elfutils \
	'hdf5=*=nompi*' 'adios2=*=nompi*'

.PHONY: old-system build-old-system check-old-system
old-system: $(BUILD)/old-system

$(BUILD)/old-system:
	@command -v micromamba >/dev/null || { echo 'lekha: micromamba fetches the old system, and is not on PATH' >&2; exit 1; }
	micromamba create --yes --quiet --prefix $(abspath $@) --override-channels --channel conda-forge $(OLD_PACKAGES) || \
		{ rm -rf $@; echo 'lekha: micromamba could not fetch the old system' >&2; exit 1; }

# conda-forge has no OTF or OTF2. $(call from_this_machine,VARIABLE,NAME,LIBRARY) takes this machine's, which need a
# newer glibc than the linker is given.
from_this_machine = $(1)_CFLAGS='$($(2)_cflags) -idirafter /usr/include' \
	$(1)_LIBS='$(shell $(CC) -print-file-name=lib$(3).so) -Wl,--allow-shlib-undefined'

OLD_PREFIX = $(abspath $(OLD_SYSTEM))
OLD_SETTINGS = BUILD=$(BUILD)/old CC=$(OLD_PREFIX)/bin/x86_64-conda-linux-gnu-gcc CFLAGS=-O0 WITH=all,adios2 \
	$(foreach name,ZLIB BZIP2 ZSTD LIBARCHIVE LIBDEFLATE JANSSON SQLITE ELFUTILS HDF5 ADIOS2,$(name)_ROOT=$(OLD_PREFIX)) \
	$(call from_this_machine,OTF,otf,open-trace-format) $(call from_this_machine,OTF2,otf2,open-trace-format2)

# Every part is built. This is also the build with ADIOS2, for a machine that has only ADIOS 1.
build-old-system:
	$(if $(OLD_SYSTEM),,$(error run `make old-system` first))
	$(MAKE) $(OLD_SETTINGS) all

check-old-system: build-old-system
	$(call run_tests,$(BUILD)/old,test/packaging/test_old_system.py test/packaging/old_build.py test/cli/test_to_adios.py)

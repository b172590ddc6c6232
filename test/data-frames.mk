# pyarrow, Polars, DuckDB and a new pandas from conda-forge; Debian has only an older pandas.
# `make data-frames` fetches them. Until then, the tests that need them are skipped.

DATA_FRAMES ?= $(wildcard $(BUILD)/data-frames)
export LEKHA_TEST_DATA_FRAMES = $(abspath $(DATA_FRAMES))

.PHONY: data-frames
data-frames: $(BUILD)/data-frames

$(BUILD)/data-frames:
	micromamba create --yes --quiet --prefix $(abspath $@) --override-channels --channel conda-forge \
		pyarrow polars python-duckdb pandas || \
		{ rm -rf $@; echo 'lekha: micromamba could not fetch the libraries of data frames' >&2; exit 1; }

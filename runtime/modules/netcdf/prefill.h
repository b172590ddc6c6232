/*
 * Prefill: unless it is turned off, the library writes fill values over a variable's space when it sets that space
 * aside, and the program's data then replace them. No call reports it, so it is worked out from the libraries' rules.
 *
 * Each of the first three functions lists variables in `file->filled`, with their `fill_bytes`, and returns the sum.
 */
#ifndef LK_MODULES_NETCDF_PREFILL_H
#define LK_MODULES_NETCDF_PREFILL_H

#include "modules/netcdf/files.h"

/* Before the end of define mode: the new variables. Each rank of a parallel file counts its part of them. */
uint64_t lk_nc_find_new_fill(struct lk_nc_file *file);

/* After a write to a record variable of a classic file: every record variable's part in the records that it added. */
uint64_t lk_nc_find_record_fill(struct lk_nc_file *file);

/* After a write to netCDF-4: all of a contiguous variable, if this was its first write and did not cover it. */
uint64_t lk_nc_find_first_write_fill(struct lk_nc_file *file, struct lk_nc_variable *variable, uint64_t written);

/* Call it once a variable has been defined. */
void lk_nc_note_new_variable(struct lk_nc_file *file, struct lk_nc_variable *variable);

/* This rank's part of the bytes that all ranks of a file fill together. */
uint64_t lk_nc_own_part(const struct lk_nc_file *file, uint64_t bytes);

/* Records the fill of the listed variables, which share `time` by bytes. Both libraries have the same two columns. */
void lk_nc_record_fill(struct lk_adapted_call *call, struct lk_nc_file *file, struct lk_call_time time,
                       unsigned fill_bytes_column);

#endif

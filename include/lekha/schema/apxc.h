/*
 * AutoPerf's counters of Cray XC routers. In upper case after APXC_, the names are Darshan's, in the order in which it
 * prints them. The module's leading record is a row of `apxc_job`; each other record is a row of `apxc`.
 */
#ifndef LEKHA_SCHEMA_APXC_H
#define LEKHA_SCHEMA_APXC_H

#include <lekha/schema/common.h>

/* clang-format off */

/* Nine and four ids from `first`, for the router's tile in row `r` and column `c`. */
#define LEKHA_APXC_TILE(X, first, r, c) \
    X(first + 0, ar_rtr_##r##_##c##_inq_prf_incoming_flit_vc0, U64, COUNT, NONE, "Flits in, channel 0") \
    X(first + 1, ar_rtr_##r##_##c##_inq_prf_incoming_flit_vc1, U64, COUNT, NONE, "Flits in, channel 1") \
    X(first + 2, ar_rtr_##r##_##c##_inq_prf_incoming_flit_vc2, U64, COUNT, NONE, "Flits in, channel 2") \
    X(first + 3, ar_rtr_##r##_##c##_inq_prf_incoming_flit_vc3, U64, COUNT, NONE, "Flits in, channel 3") \
    X(first + 4, ar_rtr_##r##_##c##_inq_prf_incoming_flit_vc4, U64, COUNT, NONE, "Flits in, channel 4") \
    X(first + 5, ar_rtr_##r##_##c##_inq_prf_incoming_flit_vc5, U64, COUNT, NONE, "Flits in, channel 5") \
    X(first + 6, ar_rtr_##r##_##c##_inq_prf_incoming_flit_vc6, U64, COUNT, NONE, "Flits in, channel 6") \
    X(first + 7, ar_rtr_##r##_##c##_inq_prf_incoming_flit_vc7, U64, COUNT, NONE, "Flits in, channel 7") \
    X(first + 8, ar_rtr_##r##_##c##_inq_prf_rowbus_stall_cnt,  U64, COUNT, NONE, "Stalls of the row bus")

#define LEKHA_APXC_PROCESSOR_TILE(X, first, r, c) \
    X(first + 0, ar_rtr_pt_##r##_##c##_inq_prf_incoming_flit_vc0,    U64, COUNT, NONE, "Request flits in") \
    X(first + 1, ar_rtr_pt_##r##_##c##_inq_prf_incoming_flit_vc4,    U64, COUNT, NONE, "Response flits in") \
    X(first + 2, ar_rtr_pt_##r##_##c##_inq_prf_req_rowbus_stall_cnt, U64, COUNT, NONE, "Stalls of requests") \
    X(first + 3, ar_rtr_pt_##r##_##c##_inq_prf_rsp_rowbus_stall_cnt, U64, COUNT, NONE, "Stalls of responses")

/* A row of eight tiles of `size` ids each. */
#define LEKHA_APXC_ROW(X, first, TILE, size, r) \
    TILE(X, first + 0 * size, r, 0) TILE(X, first + 1 * size, r, 1) \
    TILE(X, first + 2 * size, r, 2) TILE(X, first + 3 * size, r, 3) \
    TILE(X, first + 4 * size, r, 4) TILE(X, first + 5 * size, r, 5) \
    TILE(X, first + 6 * size, r, 6) TILE(X, first + 7 * size, r, 7)

#define LEKHA_APXC_JOB_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4,  id,             U64, NAME,   KEY,  "The record: darshan-apxc-header") \
    X(5,  groups,         I64, COUNT,  NONE, "Groups that the job used") \
    X(6,  chassis,        I64, COUNT,  NONE, "Chassis that it used") \
    X(7,  blades,         I64, COUNT,  NONE, "Blades that it used") \
    X(8,  memory_mode,    I64, NUMBER, NONE, "0: unknown, 1: flat, 2: equal, 3: split, 4: cache; bit 31: mixed") \
    X(9,  cluster_mode,   I64, NUMBER, NONE, "0: unknown, 1: all2all, 2: quad, 3: hemi, 4: snc4, 5: snc2; likewise") \
    X(10, application_id, U64, NUMBER, NONE, "The launcher's id for the run")

#define LEKHA_APXC_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4, id,      U64, NAME,   KEY, "The record: APXC") \
    X(5, group,   I64, NUMBER, KEY, "The router's group") \
    X(6, chassis, I64, NUMBER, KEY, "Its chassis") \
    X(7, blade,   I64, NUMBER, KEY, "Its blade") \
    X(8, node,    I64, NUMBER, KEY, "The node that read it") \
    LEKHA_APXC_ROW(X, 9, LEKHA_APXC_TILE, 9, 0) \
    LEKHA_APXC_ROW(X, 81, LEKHA_APXC_TILE, 9, 1) \
    LEKHA_APXC_ROW(X, 153, LEKHA_APXC_TILE, 9, 2) \
    LEKHA_APXC_ROW(X, 225, LEKHA_APXC_TILE, 9, 3) \
    LEKHA_APXC_ROW(X, 297, LEKHA_APXC_TILE, 9, 4) \
    LEKHA_APXC_ROW(X, 369, LEKHA_APXC_PROCESSOR_TILE, 4, 5)

/* clang-format on */

#endif

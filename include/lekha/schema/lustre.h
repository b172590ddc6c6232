/*
 * The layout of files on Lustre.
 *
 * A record is a run of adjacent rows, one for each stripe of each component, in order. A component without stripes has
 * one row, in which `stripe` is absent; a record without components has one in which `component` is absent too. So a
 * record begins wherever `component` is below 2 and `stripe` below 1.
 */
#ifndef LEKHA_SCHEMA_LUSTRE_H
#define LEKHA_SCHEMA_LUSTRE_H

#include <lekha/schema/common.h>

/* clang-format off */

#define LEKHA_LUSTRE_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4,  id,             U64,  NAME,   KEY,  "The file") \
    X(5,  num_components, I64,  COUNT,  SAME, "Components of its layout") \
    X(6,  num_stripes,    I64,  COUNT,  SAME, "Stripes of all components") \
    X(7,  component,      I64,  NUMBER, KEY,  "This component's number, from 1") \
    X(8,  stripe_size,    I64,  BYTES,  SAME, "The component's stripe size") \
    X(9,  stripe_count,   I64,  COUNT,  SAME, "Its stripes") \
    X(10, stripe_pattern, I64,  NUMBER, SAME, "0: raid0, 2: mdt, 4: raid0 and overstriped, 8: foreign") \
    X(11, flags,          I64,  NUMBER, SAME, "Its flags, from bit 0: stale, prefrd, prefwr, offline, init ...") \
    X(12, ext_start,      I64,  BYTES,  SAME, "The offset at which it begins") \
    X(13, ext_end,        I64,  SIGNED, SAME, "The offset at which it ends; -1 for the end of the file") \
    X(14, mirror_id,      I64,  NUMBER, SAME, "Its mirror") \
    X(15, pool_name,      TEXT, NUMBER, SAME, "Its pool of targets; empty if none") \
    X(16, stripe,         I64,  NUMBER, KEY,  "This stripe's number in the component, from 0") \
    X(17, ost_id,         I64,  NUMBER, SAME, "The storage target that holds the stripe") \
    X(18, osts,           I64,  COUNT,  SAME, "Storage targets of the file system; module version 1 only") \
    X(19, mdts,           I64,  COUNT,  SAME, "Its metadata targets; likewise") \
    X(20, stripe_offset,  I64,  NUMBER, SAME, "The target asked for as the first, if any; likewise")

/* clang-format on */

#endif

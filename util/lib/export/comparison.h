/* A comparison for the terminal or as JSON, with at most `top` items; docs/diff.md shows both. */
#ifndef LK_EXPORT_COMPARISON_H
#define LK_EXPORT_COMPARISON_H

#include "base/output.h"
#include "base/quantity.h"
#include "report/comparison.h"

enum lekha_status lk_write_comparison_text(const struct lk_comparison *comparison, size_t top,
                                           struct lk_output *output);
enum lekha_status lk_write_comparison_json(const struct lk_comparison *comparison, size_t top,
                                           struct lk_output *output);

/* A value in the metric's unit. */
struct lk_quantity lk_as_metric(enum lk_metric metric, double value);

#endif

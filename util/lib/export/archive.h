/* The report of an archive and the comparison of two periods, for the terminal or as JSON. See docs/site.md. */
#ifndef LK_EXPORT_ARCHIVE_H
#define LK_EXPORT_ARCHIVE_H

#include "base/output.h"
#include "base/quantity.h"
#include "database/archive.h"

struct lk_archive_layout {
    const char *selection; /* The options that chose the jobs; or NULL. */
    size_t top;            /* The most lines of a table, or of each period in it. */
    bool lists_jobs;
};

enum lekha_status lk_write_archive_text(const struct lk_archive_report *report, const struct lk_archive_layout *layout,
                                        struct lk_output *output);
enum lekha_status lk_write_archive_json(const struct lk_archive_report *report, const struct lk_archive_layout *layout,
                                        struct lk_output *output);

/* The command that makes a page, from which the page derives those that make closer ones. */
struct lk_page_command {
    const struct lk_buffer *options; /* const char *: the name of each option that chose the jobs, and its value. */
    char *const *inputs;
    size_t input_count;
    unsigned keys; /* Of --by, which chooses the first view of the load; or 0. */
};

enum { LK_FINDINGS_IN_PAGE = 300 };

/* One page that needs no other file. It takes the overview, read with its load and LK_FINDINGS_IN_PAGE as `top`. */
enum lekha_status lk_write_archive_html(const struct lk_archive_report *report, const struct lk_page_command *command,
                                        struct lk_output *output);

/* `names` say what each side is. */
enum lekha_status lk_write_periods_text(const struct lk_period_comparison *comparison,
                                        const char *const names[LK_VERSIONS], const struct lk_archive_layout *layout,
                                        struct lk_output *output);
enum lekha_status lk_write_periods_json(const struct lk_period_comparison *comparison,
                                        const char *const names[LK_VERSIONS], const struct lk_archive_layout *layout,
                                        struct lk_output *output);

/* The names of the bits of enum lk_group_key, from the lowest; then NULL. */
extern const char *const lk_group_key_names[];

/* This machine's name for the user, or else the number. */
struct lk_quantity lk_as_user(int64_t uid);

/* Such as 2026-03-02, 2026-W10 or 2026-03. */
struct lk_quantity lk_as_period(int64_t start, unsigned keys);

#endif

#include "query/views/earlier_names.h"

#include "model/roles.h"

#include <math.h>

/* A name in a renamed folder need not be in the log. */
static bool is_selected(const void *context, uint64_t id, const char *name)
{
    const struct lk_earlier_names *names = context;
    return lk_index_find(names->selected, id) >= 0 ||
           (!lekha_name(names->renames.log, id) && names->matches(names->context, name));
}

/* Of the names that the renames have just found. */
static double selected_share(const struct lk_earlier_names *names)
{
    double selected = 0, others = 0;
    LK_EACH(const struct lk_later_name, later, names->renames.found)
        *(is_selected(names, later->id, later->name) ? &selected : &others) += later->share;
    return selected ? selected / (selected + others) : 0;
}

/* Links are few in most logs. Going backwards finds a link to a link in one pass. */
static void select_linked(struct lk_earlier_names *names, struct lk_records *records)
{
    struct lk_renames links = {0};
    size_t count = names->selected->count;
    if (lekha_has_rows(records->log, LK_TABLE(renames)))
        lk_renames_load(&links, records);
    for (size_t i = LK_ITEM_COUNT(links.all, struct lk_rename); count && i-- > 0;) {
        const struct lk_rename *link = &LK_ITEMS(links.all, struct lk_rename)[i];
        if (link->kind < LEKHA_HARD_LINK || lk_index_find(names->selected, link->to) < 0)
            continue;
        /* If the old name was removed, the link is followed as a rename, since that name may have had other files. */
        bool is_rename = link->kind == LEKHA_HARD_LINK &&
                         lk_records_check(records, lk_renames_follow(&links, link->job, link->from, link->when, 0)) &&
                         LK_ITEMS(links.found, struct lk_later_name)->id != link->from;
        lk_records_check(records, is_rename || lk_index_add(names->selected, link->from) >= 0);
    }
    lk_renames_free(&links);
}

enum lekha_status lk_earlier_names_find(struct lk_earlier_names *names, struct lekha_log *source)
{
    struct lk_records records = {.log = source};
    struct lk_renames *renames = &names->renames;
    select_linked(names, &records);
    *renames = (struct lk_renames){is_selected, .context = names};
    lk_renames_load(renames, &records);
    LK_EACH_ROW(&source->catalog, names, row)
        if (!records.status && lk_index_find(names->selected, row->id) < 0 && lk_renames_concern(renames, row->id) &&
            lk_records_check(&records,
                             lk_renames_follow(renames, NULL, row->id, (struct lk_interval){-INFINITY, INFINITY}, 0)) &&
            selected_share(names))
            lk_records_check(&records, lk_index_add(&names->leading, row->id) >= 0);
    LK_EACH(const struct lk_rename, rename, renames->all)
        if (names->leading.count && rename->kind == LEKHA_RENAMED_FOLDER)
            lk_records_check(&records, lk_index_add(&names->folders, rename->from) >= 0 &&
                                           lk_index_add(&names->folders, rename->to) >= 0);
    return records.status;
}

bool lk_earlier_names_need(const struct lk_earlier_names *names, uint64_t id)
{
    return lk_index_find(&names->leading, id) >= 0 || lk_index_find(&names->folders, id) >= 0;
}

static void scale_sums(struct lekha_batch *batch, size_t row, double share)
{
    for (int c = LK_OWNER_COLUMNS; c < batch->table->column_count; c++) {
        const struct lk_column_schema *column = &batch->table->columns[c];
        if ((column->rule != LK_SUM && column->rule != LK_TOP_COUNT) || !lk_batch_needs(batch, c))
            continue;
        union lk_cell *cell = &batch->columns[c].cells[row];
        if (column->type == LEKHA_F64 && cell->f > 0)
            cell->f *= share;
        else if (column->type == LEKHA_I64 && cell->i > 0)
            cell->i = llround((double)cell->i * share);
    }
}

bool lk_earlier_names_keep(struct lk_earlier_names *names, struct lekha_log *view, struct lekha_batch *batch,
                           size_t row, uint64_t id)
{
    if (batch->table == LK_TABLE(renames)) {
        uint64_t to = LK_CELLS(batch, renames, new_name)[row].u;
        return lk_earlier_names_need(names, id) &&
               (lk_index_find(names->selected, to) >= 0 || lk_earlier_names_need(names, to));
    }
    if (lk_index_find(&names->leading, id) < 0)
        return false;
    const struct lekha_log *source = names->renames.log;
    const struct lk_jobs_row *job = lk_catalog_job(&source->catalog, batch->columns[LK_COL_JOB].cells[row].i);
    int written = lk_role_columns(batch->table).of[LK_ROLE_BYTES_WRITTEN];
    view->catalog.failed |= !lk_renames_follow(&names->renames, job, id, lk_row_opens(source, batch, row),
                                               written < 0 ? 0 : (double)batch->columns[written].cells[row].i);
    double share = selected_share(names);
    if (share > 0 && share < 1) {
        scale_sums(batch, row, share);
        lk_log_remark(view, "a process used one name for several files and then renamed them; their counts are "
                            "estimates, divided in proportion to the files' sizes");
    }
    return share > 0;
}

void lk_earlier_names_free(struct lk_earlier_names *names)
{
    lk_renames_free(&names->renames);
    lk_index_free(&names->leading);
    lk_index_free(&names->folders);
}

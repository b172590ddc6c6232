/* Metrics frames: the memory and the rate of operations of each process, in the file and as text. */
#include "base/order.h"
#include "base/text.h"
#include "export/adios/writer.h"
#include "format/hash.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { HWM, RSS, TOTAL_FLOPS, LATEST_FLOPS, REALS };

/* A process that has frames. It has a line from its first step on; after its last, the line stays as it was. */
struct line {
    struct lk_adios_process *process;
    const char *program_name; /* Fields of the text are not quoted, so its commas are escaped. */
    uint32_t program;
    size_t frames_taken;
    bool has_operations, has_new_value;
    double operations;
};

static const struct lk_frame_end *latest_frame(const struct line *line)
{
    return &LK_ITEMS(line->process->frames, struct lk_frame_end)[line->frames_taken - 1];
}

static int by_program_and_rank(const void *left, const void *right)
{
    const struct lk_adios_process *a = ((const struct line *)left)->process, *b = ((const struct line *)right)->process;
    return LK_COMPARE(a->job, b->job) ?: LK_COMPARE(a->rank, b->rank) ?: LK_COMPARE(a, b);
}

static void update_rates(struct line *line)
{
    struct lk_adios_process *process = line->process;
    double seconds = latest_frame(line)->time - (process->row && process->row->start > 0 ? process->row->start : 0);
    double earlier = process->seconds > 0 ? process->operations / process->seconds : 0;
    process->latest_rate =
        seconds > process->seconds ? (line->operations - process->operations) / (seconds - process->seconds) : earlier;
    process->operations = line->operations;
    process->seconds = seconds;
}

/* A counter of PAPI's goes on rising in a frame in which it was not read, so such a frame gives no rate. */
static bool is_read_from_papi(struct lk_adios *adios)
{
    bool is_papi = false;
    struct lk_rows rows = {.scan = lekha_scan_open(adios->log, LK_TABLE(counter_definitions))};
    for (struct lk_counter_definitions_row row; adios->options.flops && !is_papi && lk_rows_next(&rows, &row);)
        is_papi = row.id == lk_name_id(adios->options.flops) && row.group == lk_name_id("PAPI");
    lk_adios_note_log(adios, lekha_scan_close(rows.scan));
    return is_papi;
}

/* Brings the lines up to a step. `places` has the line of each of adios->processes, or NULL. */
static void advance(struct lk_adios *adios, struct line *lines, size_t count, struct line **places, int64_t step,
                    bool needs_new_value)
{
    for (size_t i = 0; i < count; i++) {
        lines[i].operations = 0;
        lines[i].has_new_value = false;
    }
    LK_EACH(const struct lk_total, total, adios->totals.items) {
        struct line *line = places[lk_adios_thread_at(adios, (size_t)total->thread)->process];
        if (line) {
            line->has_operations = true;
            line->has_new_value |= total->step == step;
            line->operations += total->last;
        }
    }
    for (struct line *line = lines; line < lines + count; line++) {
        const struct lk_buffer *frames = &line->process->frames;
        while (line->frames_taken < LK_ITEM_COUNT(*frames, struct lk_frame_end) &&
               LK_ITEMS(*frames, struct lk_frame_end)[line->frames_taken].step <= step)
            line->frames_taken++;
        if (line->frames_taken > line->process->frames_rated && (line->has_new_value || !needs_new_value))
            update_rates(line);
        line->process->frames_rated = line->frames_taken;
    }
}

/* Returns one of the four real numbers of a line, or -1 if it is unknown. */
static double real_of(const struct line *line, int which)
{
    const struct lk_adios_process *process = line->process;
    int64_t bytes = which == HWM ? latest_frame(line)->peak_resident : latest_frame(line)->resident;
    if (which <= RSS)
        return bytes < 0 ? -1 : (double)bytes / 1024;
    return !line->has_operations   ? -1
           : which == LATEST_FLOPS ? process->latest_rate
           : process->seconds > 0  ? process->operations / process->seconds
                                   : 0;
}

static void write_step(struct lk_adios *adios, struct line *lines, size_t count)
{
    struct lk_bp *bp = &adios->bp;
    struct lk_bp_array arrays[] = {
        {.name = "memory_HWM", .type = LK_BP_F64},    {.name = "memory_RSS", .type = LK_BP_F64},
        {.name = "total_FLOPS", .type = LK_BP_F64},   {.name = "latest_FLOPS", .type = LK_BP_F64},
        {.name = "process_index", .type = LK_BP_U32}, {.name = "program_index", .type = LK_BP_U32},
        {.name = "MPI_rank", .type = LK_BP_U32},
    };
    uint32_t present = 0;
    for (size_t i = 0; i < count; i++)
        present += lines[i].frames_taken > 0;
    lk_bp_begin_step(bp);
    for (struct line *line = lines; line < lines + count; line++)
        if (line->frames_taken)
            line->program = (uint32_t)lk_adios_number_program(adios, line->process);
    lk_bp_scalar(bp, "process_count", present);
    lk_bp_scalar(bp, "program_count", adios->programs.count);
    for (int a = 0; a < (int)LK_COUNT_OF(arrays); a++) {
        if (!adios->options.flops && (a == TOTAL_FLOPS || a == LATEST_FLOPS))
            continue;
        arrays[a].rows = present;
        uint32_t index = 0;
        for (const struct line *line = lines; line < lines + count; line++) {
            if (!line->frames_taken)
                continue;
            double real = a < REALS ? real_of(line, a) : 0;
            uint32_t numbers[] = {index++, line->program, (uint32_t)line->process->rank};
            lk_bp_add_row(bp, &arrays[a], a < REALS ? (const void *)&real : &numbers[a - REALS]);
        }
        lk_bp_end_array(bp, &arrays[a]);
        free(arrays[a].block);
    }
    lk_bp_end_step(bp);
}

static void put_line(struct lk_text *text, const struct line *line, size_t index)
{
    lk_text_format(text, "%zu, ", index);
    for (int which = 0; which < REALS; which++) {
        char real[32];
        snprintf(real, sizeof real, "%.12g", real_of(line, which));
        lk_text_format(text, "%s%s, ", real, strpbrk(real, ".en") ? "" : ".0");
    }
    lk_text_format(text, "%s, %" PRIu32 ", %" PRId64 "\n", line->program_name, line->program, line->process->rank);
}

/* Writes the latest step's text file; or, if `lines` is NULL, the file that holds its name. */
static enum lekha_status write_text(struct lk_adios *adios, const struct line *lines, size_t count)
{
    char name[64], path[PATH_MAX + sizeof name];
    snprintf(name, sizeof name, "performance.metrics.%05" PRId64 ".txt", adios->bp.steps - 1);
    snprintf(path, sizeof path, "%s/%s", adios->options.text_folder, lines ? name : "performance.metrics.txt");
    struct lk_output output;
    static struct lk_text text;
    text.output = &output;
    text.status = lk_output_open_mode(&output, path, lk_output_mode(adios->bp.is_private), adios->bp.error);
    lk_text_format(&text, "%s\n",
                   lines ? "Process Index, Memory HWM, Memory RSS, Total FLOPS, Latest FLOPS, Program Name, "
                           "Program Index, MPI Rank"
                         : name);
    for (size_t i = 0, index = 0; lines && i < count; i++)
        if (lines[i].frames_taken)
            put_line(&text, &lines[i], index++);
    return lk_output_close(&output, lk_text_flush(&text));
}

static void check_request(struct lk_adios *adios)
{
    const char *folder = adios->options.text_folder;
    bool is_last = adios->limit == INT64_MAX, has_counter = !adios->options.flops || !is_last;
    struct lk_rows rows = {.scan = lekha_scan_open(adios->log, LK_TABLE(counters))};
    for (struct lk_counters_row row; !has_counter && lk_rows_next(&rows, &row);)
        has_counter = row.id == lk_name_id(adios->options.flops);
    lk_adios_note_log(adios, lekha_scan_close(rows.scan));
    if (is_last && !adios->steps.size)
        lk_adios_note_log(adios, lk_fail(&adios->log->error, LEKHA_INVALID,
                                         "the log has no frames: call lekha_frame, or run with LEKHA_FRAME_MS set"));
    else if (!has_counter)
        lk_adios_note_log(
            adios,
            lk_fail(
                &adios->log->error, LEKHA_INVALID,
                "the log has no counter '%s'; lekha-parser --regions lists its counters, and LEKHA_PAPI adds PAPI's",
                adios->options.flops));
    else if (folder && mkdir(folder, adios->bp.is_private ? 0700 : 0777) && errno != EEXIST)
        lk_bp_note(&adios->bp, lk_fail(adios->bp.error, LEKHA_IO_ERROR, "%s: cannot make the folder: %m", folder));
}

static void write_steps(struct lk_adios *adios, struct line *lines, size_t count, struct line **places,
                        struct lk_total_changes *changes)
{
    bool needs_new_value = is_read_from_papi(adios);
    lk_bp_open(&adios->bp, LK_ITEM_COUNT(adios->steps, struct lk_frame_end), count * (REALS + 2) * sizeof(double));
    for (int64_t step; adios->bp.status == LEKHA_OK && (step = lk_adios_next_framed_step(adios)) != INT64_MAX;) {
        lk_total_changes_apply(adios, changes, step);
        advance(adios, lines, count, places, step, needs_new_value);
        write_step(adios, lines, count);
        if (adios->options.text_folder && adios->bp.status == LEKHA_OK)
            lk_bp_note(&adios->bp, write_text(adios, lines, count) ?: write_text(adios, NULL, 0));
        adios->next_step = step + 1;
    }
}

void lk_adios_write_metrics(struct lk_adios *adios)
{
    check_request(adios);
    /* First, since it may add processes, which moves them. */
    struct lk_total_changes changes = {0};
    if (adios->options.flops)
        lk_total_changes_open(adios, &changes, &(uint64_t){lk_name_id(adios->options.flops)});
    size_t processes = LK_ITEM_COUNT(adios->processes.items, struct lk_adios_process), count = 0;
    struct line *lines = calloc(processes + 1, sizeof *lines), **places = calloc(processes + 1, sizeof(struct line *));
    if (lk_bp_require(&adios->bp, lines && places)) {
        for (size_t i = 0; i < processes; i++)
            if (lk_adios_process_at(adios, i)->frames.size)
                lines[count++].process = lk_adios_process_at(adios, i);
        qsort(lines, count, sizeof *lines, by_program_and_rank);
        for (size_t i = 0; i < count; i++) {
            bool is_same_job = i && lines[i].process->job == lines[i - 1].process->job;
            lines[i].program_name =
                is_same_job ? lines[i - 1].program_name
                            : lk_escape(&adios->log->catalog.texts, lk_adios_program_name(adios, lines[i].process->job),
                                        LK_ESCAPE_CONTROLS | LK_ESCAPE_COMMAS);
            lk_bp_require(&adios->bp, lines[i].program_name);
            places[lines[i].process - lk_adios_process_at(adios, 0)] = &lines[i];
        }
        write_steps(adios, lines, count, places, &changes);
    }
    lk_total_changes_close(adios, &changes);
    free(lines);
    free(places);
}

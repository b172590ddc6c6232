/* The head of the page, and the caveats. */

const WARNINGS = new Map([["damaged", "The log is damaged. This report covers its intact part. "],
                          ["lost", "Some data was lost, so the figures may be too low. "]]);

/** @type {(report: Report) => string} */
function titleOf({components, component_count}) {
    const names = components.slice(0, 4).map(component => shortened(component.name, 60)).join(", ");
    return component_count > 4 ? `${names} and ${countText(component_count - 4)} more` : names || "No jobs";
}

/** @type {(title: string, value: string, detail?: string | false) => HTMLElement} */
const tile = (title, value, detail = false) => html("div", {class: "tile"}, html("span", {class: "note"}, title),
    html("b", {class: value.startsWith("not ") ? "absent" : ""}, value), html("span", {class: "note"}, detail));

/** @type {(title: string, seconds: Amount, whole: Amount, load?: Load, among?: string) => HTMLElement} */
function shareTile(title, seconds, whole, load, among = "") {
    const share = ratio(seconds, whole), where = seconds && load && load.rank !== null ? ` on rank ${load.rank}` : "";
    return share === null ? tile(title, secondsText(seconds))
        : tile(title, percentText(Math.min(share, 1)), secondsText(seconds) + where + among);
}

/** @type {(title: string, bytes: Amount, seconds: Amount) => HTMLElement} */
const bytesTile = (title, bytes, seconds) =>
    tile(title, bytesText(bytes), !!bytes && !!seconds && `${rateText(bytes / seconds)} over the run`);

/** @type {(report: Report) => HTMLElement} */
function tiles({total, jobs, workflow, absence}) {
    const job = total.jobs === 1 ? jobs[0] : undefined, ranked = job?.has_ranks ? job : undefined;
    return html("div", {class: "tiles"},
        tile("Run time", secondsText(total.run_seconds), !job && `sum of ${counted(total.jobs, "job")}`),
        shareTile(TERMS.io, total.io_seconds, workflow?.ioRunSeconds ?? total.run_seconds, ranked?.most_io,
                  recordersText(total, workflow?.ioJobs)),
        total.mpi_seconds === null ? tile(TERMS.mpi, absence) : shareTile(TERMS.mpi, total.mpi_seconds,
            workflow?.mpiRunSeconds ?? total.run_seconds, ranked?.most_mpi, recordersText(total, workflow?.mpiJobs)),
        tile(TERMS.ranks, countText(total.ranks),
             !!job && job.active_ranks !== null && `${countText(job.active_ranks)} active in I/O`),
        bytesTile("Read", total.bytes_read, total.run_seconds), bytesTile("Written", total.bytes_written, total.run_seconds));
}

/** @type {(ending: Ending) => string} */
const endingText = ({exit_status, signal}) =>
    signal !== null ? `killed by signal ${signal}` : exit_status !== null ? `exit status ${exit_status}` : "";

/** @type {(job: Job) => string} */
const failureText = ({first_failed: first, has_ranks}) =>
    first ? `${has_ranks ? `Rank ${first.rank}` : `Process ${first.pid}`} failed first: ${endingText(first)}` +
        `${first.exit_status === 0 ? ", without calling MPI_Finalize" : ""}.` : "";

/** @type {(report: Report) => HTMLElement} */
function pageHead(report) {
    const job = report.total.jobs === 1 ? report.jobs[0] : undefined;
    const facts = [shortened(report.input, 90), job?.source && `recorded by ${job.source}`,
                   job && job.job_id !== null && `job ${job.job_id}`, job && endingText(job),
                   job?.start && job.start > 0 && `started ${dateText(job.start)}`];
    const [gravest] = report.caveats, warning = gravest && WARNINGS.get(gravest.kind);
    return html("header", {}, html("h1", {}, titleOf(report)),
        !!job?.command && html("p", {class: "command"}, html("code", {}, job.command)),
        note(facts.filter(Boolean).join("  ·  ")),
        report.selection !== null && html("p", {class: "callout"}, "This page covers only the selection ",
                                           html("code", {}, html("b", {}, report.selection))),
        report.selection !== null && !report.total.ranks && html("p", {class: "warning"}, "No rank matches the selection."),
        report.total.covers_whole_run && html("div", {class: "warning"},
            html("p", {}, "Without a trace, only the charts over time are cut to the window. ",
                 "The other figures and the findings are those of the files then in use, over the whole run."),
            ...heatmapsByBytes(report).slice(0, 1)
                .flatMap(map => heatmapTotals(report, map, `In the window, through ${map.interface}`))),
        !!job?.first_failed && html("p", {class: "warning"}, failureText(job)),
        !!warning && html("p", {class: "warning", role: "alert"}, html("b", {}, warning), gravest.text),
        tiles(report));
}

/** @type {(report: Report) => Child[] | null} */
function caveatsView({caveats, impossibleRows, hasMoreMaps}) {
    /** @type {[string, string][]} */
    const entries = caveats.map(({kind, text, count}) =>
        [kind.replace(/_/g, " "), count > 1 ? `${text} (and ${countText(count - 1)} more)` : text]);
    if (impossibleRows)
        entries.push(["impossible", `The charts leave out ${counted(impossibleRows, "row")} ` +
                                    "with a time, rank or size that cannot be."]);
    if (hasMoreMaps)
        entries.push(["page size", "The page had no room for all of its maps. Select fewer ranks with --rank."]);
    return entries.length ? [definitions(entries)] : null;
}

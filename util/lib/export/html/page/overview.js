/* The head of the page, the findings and the caveats. */

const WARNINGS = new Map([["damaged", "The log is damaged. This report covers its intact part. "],
                          ["lost", "Some data was lost, so the figures may be too low. "]]);

/** @type {(report: Report) => string} */
function titleOf({components, component_count}) {
    const names = components.slice(0, 4).map(component => shortened(component.name, 60)).join(", ");
    return component_count > 4 ? `${names} and ${countText(component_count - 4)} more` : names || "No jobs";
}

/** @type {(title: string, value: string, detail?: string | false) => HTMLElement} */
const tile = (title, value, detail = false) => html("div", {class: "tile"}, html("span", {class: "note"}, title),
    html("b", {class: value === NOT_RECORDED ? "absent" : ""}, value), html("span", {class: "note"}, detail));

/** @type {(title: string, seconds: Amount, whole: Amount, load?: Load, among?: string) => HTMLElement} */
function shareTile(title, seconds, whole, load, among = "") {
    const share = ratio(seconds, whole), where = seconds && load && load.rank !== null ? ` on rank ${load.rank}` : "";
    return share === null ? tile(title, secondsText(seconds))
        : tile(title, percentText(Math.min(share, 1)), secondsText(seconds) + where + among);
}

/** @type {(report: Report) => HTMLElement} */
function tiles({total, jobs, workflow}) {
    const job = total.jobs === 1 ? jobs[0] : undefined, where = !job || job.has_ranks ? ", slowest rank" : "";
    return html("div", {class: "tiles"},
        tile("Run time", secondsText(total.run_seconds), !job && `sum of ${counted(total.jobs, "job")}`),
        shareTile(`I/O${where}`, total.io_seconds, workflow?.ioRunSeconds ?? total.run_seconds, job?.most_io,
                  recordersText(total, workflow?.ioJobs)),
        shareTile(`MPI${where}`, total.mpi_seconds, workflow?.mpiRunSeconds ?? total.run_seconds, job?.most_mpi,
                  recordersText(total, workflow?.mpiJobs)),
        tile(where ? "Ranks" : "Processes", countText(total.ranks),
             !!job && job.active_ranks !== null && `${countText(job.active_ranks)} active in I/O`),
        tile("Read", bytesText(total.bytes_read)),
        tile("Written", bytesText(total.bytes_written)));
}

/** @type {(ending: Ending) => string} */
const endingText = ({exit_status, signal}) =>
    signal !== null ? `killed by signal ${signal}` : exit_status !== null ? `exit status ${exit_status}` : "";

/** @type {(job: Job) => string} */
const failureText = ({first_failed: first, has_ranks}) =>
    first ? `${has_ranks ? `Rank ${first.rank}` : `Process ${first.pid}`} failed first: ${endingText(first)}.` : "";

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
        report.selection !== null && html("p", {}, "Selection: ", html("code", {}, report.selection)),
        report.total.covers_whole_run && html("p", {class: "warning"},
            "Without a trace, only the heatmap is cut to the window. ",
            "Times, calls, bytes and findings cover the whole run."),
        !!job?.first_failed && html("p", {class: "warning"}, failureText(job)),
        !!warning && html("p", {class: "warning", role: "alert"}, html("b", {}, warning), gravest.text),
        tiles(report));
}

/** @type {(finding: Finding, namesComponent: boolean) => HTMLElement} */
function findingCard(finding, namesComponent) {
    const others = finding.culprit_count - finding.culprits.length;
    const where = (namesComponent ? ` in ${finding.component}` : "") +
        (finding.jobs > 1 ? ` (the worst of ${counted(finding.jobs, "job")})` : "");
    return html("div", {class: "finding"},
        html("div", {class: "stake"}, html("b", {}, secondsText(finding.seconds)),
             note(finding.share === null ? "at stake" : `${percentText(finding.share)} of the run`)),
        html("div", {}, html("h3", {}, finding.title + where), html("p", {}, finding.text),
            html("ul", {}, ...finding.culprits.map(({name, place, seconds}) => html("li", {},
                    html("code", {}, place ? `${name} in ${place}` : name),
                    seconds !== null && html("span", {class: "note"}, ` ${secondsText(seconds)}`))),
                others > 0 && html("li", {class: "note"}, `and ${countText(others)} more`)),
            html("p", {}, html("b", {}, "Remedy: "), finding.remedy)));
}

/** @type {(report: Report) => Child[]} */
function findingsView({findings, finding_count, component_count, total}) {
    if (!findings.length)
        return [html("p", {}, total.io_seconds === null && total.mpi_seconds === null
            ? "None: the log records no time in I/O or MPI to judge by."
            : "None: nothing that was recorded puts enough of the run time at stake.")];
    return [...findings.map(finding => findingCard(finding, component_count > 1)),
            findings.length > 1 && note("Ranked by the time at stake. Findings may overlap, so they do not add up."),
            shortfallNote(findings.length, finding_count, "finding")];
}

/** @type {(report: Report) => Child[] | null} */
function caveatsView({caveats, excluded, impossibleRows}) {
    /** @type {[string, string][]} */
    const entries = caveats.map(({kind, text, count}) =>
        [kind, count > 1 ? `${text} (and ${countText(count - 1)} more)` : text]);
    if (impossibleRows)
        entries.push(["impossible", `The charts leave out ${counted(impossibleRows, "row")} ` +
                                    "with a time, rank or size that cannot be."]);
    if (excluded.calls || excluded.bytes_read || excluded.bytes_written)
        entries.push(["on excluded paths", `${counted(excluded.calls, "call")}, ${bytesText(excluded.bytes_read)} ` +
                                           `read, ${bytesText(excluded.bytes_written)} written`]);
    return entries.length ? [definitions(entries)] : null;
}

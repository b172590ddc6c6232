/* The head of the page, the findings and the caveats. */

/** @type {(load: Load) => Amount} */
const ioTime = load => knownSum(load.parts.slice(0, 3));

/** @type {(report: Report) => string} */
function titleOf({components, componentCount}) {
    const names = components.slice(0, 4).map(component => shortened(component.name, 60)).join(", ");
    return componentCount > 4 ? `${names} and ${countText(componentCount - 4)} more` : names || "No jobs";
}

/** @type {(title: string, value: string, detail?: string | false) => HTMLElement} */
const tile = (title, value, detail = false) => html("div", {class: "tile"}, html("span", {class: "note"}, title),
    html("b", {class: value === NOT_RECORDED ? "absent" : ""}, value), html("span", {class: "note"}, detail));

/** @type {(title: string, seconds: Amount, whole: Amount, load?: Load) => HTMLElement} */
function shareTile(title, seconds, whole, load) {
    const share = ratio(seconds, whole), where = seconds && load && load.rank !== null ? ` on rank ${load.rank}` : "";
    return share === null ? tile(title, secondsText(seconds))
        : tile(title, percentText(Math.min(share, 1)), secondsText(seconds) + where);
}

/** @type {(report: Report) => HTMLElement} */
function tiles({total, jobs}) {
    const job = total.jobs === 1 ? jobs[0] : undefined;
    return html("div", {class: "tiles"},
        tile("Run time", secondsText(total.runTime), !job && `sum of ${counted(total.jobs, "job")}`),
        shareTile("I/O, slowest rank", total.ioTime, total.runTime, job?.slowestIo),
        shareTile("MPI, slowest rank", total.mpiTime, total.runTime, job?.slowestMpi),
        tile("Ranks", countText(total.ranks),
             !!job && job.activeRanks !== null && `${countText(job.activeRanks)} active in I/O`),
        tile("Read", bytesText(total.bytes[0])),
        tile("Written", bytesText(total.bytes[1])));
}

/** @type {(report: Report) => HTMLElement} */
function pageHead(report) {
    const job = report.total.jobs === 1 ? report.jobs[0] : undefined;
    const facts = [shortened(report.input, 90), job?.source && `recorded by ${job.source}`,
                   job && job.id !== null && `job ${job.id}`, job?.start && `started ${dateText(job.start)}`];
    const damage = report.caveats.find(caveat => caveat.kind === "damaged");
    return html("header", {}, html("h1", {}, titleOf(report)),
        !!job?.command && html("p", {class: "command"}, html("code", {}, job.command)),
        note(facts.filter(Boolean).join("  ·  ")),
        !!damage && html("p", {class: "warning", role: "alert"},
                         html("b", {}, "The log is damaged. This report covers its intact part. "), damage.text),
        tiles(report));
}

/** @type {(finding: Finding, namesComponent: boolean) => HTMLElement} */
function findingCard(finding, namesComponent) {
    const others = finding.culpritCount - finding.culprits.length;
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
function findingsView({findings, findingCount, componentCount, total}) {
    if (!findings.length)
        return [html("p", {}, total.ioTime === null && total.mpiTime === null
            ? "None: the log records no time in I/O or MPI to judge by."
            : "None: nothing that was recorded puts enough of the run time at stake.")];
    return [...findings.map(finding => findingCard(finding, componentCount > 1)),
            findings.length > 1 && note("Ranked by the time at stake. Findings may overlap, so they do not add up."),
            shortfallNote(findings.length, findingCount, "finding")];
}

/** @type {(entries: string[][]) => HTMLElement} */
const definitions = entries =>
    html("dl", {}, ...entries.flatMap(([term, text]) => [html("dt", {}, term), html("dd", {}, text)]));

/** @type {(report: Report) => Child[] | null} */
function caveatsView({caveats, impossibleRows}) {
    const entries = caveats.map(({kind, text, count}) =>
        [kind, count > 1 ? `${text} (and ${countText(count - 1)} more)` : text]);
    if (impossibleRows)
        entries.push(["impossible", `The charts leave out ${counted(impossibleRows, "row")} ` +
                                    "with a time, rank or size that cannot be."]);
    return entries.length ? [definitions(entries)] : null;
}

/* The findings, with links to their evidence, and from the evidence back. */

/** @type {Partial<Record<Evidence["type"], string>>} Files are in #files. */
const TABLES_OF_EVIDENCE = {mpi_call: "#mpi", folder: "#lookups", dataset: "#datasets", call_site: "#code"};

/** @type {(finding: Finding) => Evidence[]} */
const evidenceOf = finding => [...finding.file_groups, ...finding.culprits, ...finding.datasets, ...finding.call_sites];

/**
 * What makes the details of a piece of evidence; null if the page has none.
 * @type {(report: Report, component: string, evidence: Evidence) => (() => Details) | null}
 */
function evidenceDetails(report, component, {type, name, place, id}) {
    /** @type {<T>(found: T | undefined, make: (report: Report, found: T) => Details) => (() => Details) | null} */
    const opener = (found, make) => found ? () => make(report, found) : null;
    /** @type {<T extends {component: string}>(list: T[]) => T[]} */
    const own = list => list.filter(entry => entry.component === component);
    const calls = own(report.sites).filter(item => item.name === name);
    switch (type) {
    case "file":
        return opener(report.tree.files.find(({file}) => file?.id === id && file.component === component), fileDetails);
    case "file_group":
        return () => groupDetails(report, name, component);
    case "folder":
        return opener(own(report.lookups).find(({folder}) => folder === name), lookupsDetails) ??
            opener(report.tree.folders.find(({path}) => path === name || path === `${name}/`), folderDetails);
    case "dataset":
        return opener(own(report.variables).find(variable => variable.name === name), variableDetails);
    case "call_site":
        return opener(own(report.callSites).find(site => site.place === name && site.action === place), siteDetails);
    case "mpi_call":
        return opener(calls.find(item => item.place === place) ?? calls[0], (_, item) => itemDetails(report, "sites", item));
    }
}

/** @type {(report: Report, component: string, evidence: Evidence) => HTMLElement} */
function evidenceLine(report, component, evidence) {
    const {type, name, place, seconds, files, is_estimate} = evidence, make = evidenceDetails(report, component, evidence);
    const text = html("code", {}, place && type !== "call_site" ? `${name} in ${place}` : name);
    return html("li", {}, type === "dataset" && "Dataset ", type === "call_site" && `${place} from `,
        make ? detailsLink(make, text) : text, seconds !== null &&
        html("span", {class: "note"},
             ` ${files ? `${counted(files, "file")}, ` : ""}${is_estimate ? "~" : ""}${secondsText(seconds)}`));
}

/**
 * Where the files at fault form a group, that stands for them. Evidence with little of the time is left out.
 * @type {(report: Report, finding: Finding) => Child[]}
 */
function findingBody(report, finding) {
    const {component, file_groups: groups, culprits, numbers} = finding;
    const single = culprits.filter(({name}) => !groups.some(group => matchesPattern(group.name, name)));
    const others = finding.culprit_count - single.length - sumOf(groups.map(({files}) => files ?? 0));
    const job = report.jobs.find(({number}) => number === finding.job), rank = numbers.rank ?? null;
    const tableOfOthers = TABLES_OF_EVIDENCE[culprits[0]?.type] ?? "#files";
    const row = job && rank !== null ? rowOfRank(report, job, rank) : Infinity;
    /** @type {(list: Evidence[]) => Child[]} */
    const lines = list => list.filter(({seconds}) => (seconds ?? 0) >= 0.02 * (list[0].seconds ?? 0))
        .map(evidence => evidenceLine(report, component, evidence));
    return [html("p", {}, finding.text),
        html("ul", {}, ...[...groups, ...single].map(evidence => evidenceLine(report, component, evidence)),
             others > 0 && html("li", {class: "note"}, sectionLink(tableOfOthers, `and ${countText(others)} more`)),
             ...lines(finding.datasets), ...culprits[0]?.place && culprits[0].type === "mpi_call" ? [] : lines(finding.call_sites),
             row < report.shownRanks[1] && html("li", {},
                 zoomLink({time: null, ranks: [row, row + 1]}, `${TERMS.rank} ${rank} in the charts`)),
             !!job && report.total.jobs > 1 && html("li", {}, "In the job ",
                 detailsLink(() => jobDetails(report, job), html("code", {}, job.log?.split("/").pop() ?? job.component))),
             report.total.jobs === 1 && report.total.ranks > 1 && !evidenceOf(finding).length &&
                 html("li", {}, sectionLink("#ranks", `The time of each ${TERMS.rank.toLowerCase()}`))),
        html("p", {}, html("b", {}, "Remedy: "), finding.remedy)];
}

/** @type {(report: Report, finding: Finding) => HTMLElement} */
function findingCard(report, finding) {
    const {seconds, share, saving_seconds: saving} = finding, number = report.findings.indexOf(finding);
    const where = (report.component_count > 1 ? ` in ${finding.component}` : "") +
        (finding.jobs > 1 ? ` (the worst of ${counted(finding.jobs, "job")})` : "");
    const consequences = report.findings.filter(({cause}) => cause === number);
    return html("div", {class: "finding"},
        html("div", {class: "stake"}, html("b", {}, (finding.is_estimate ? "~" : "") + secondsText(seconds)),
             note(share === null ? "at stake" : `${percentText(share)} of the run`),
             saving !== null && saving < 0.9 * (seconds ?? 0) && note(`The remedy may save ${secondsText(saving)}`)),
        html("div", {}, html("h3", {}, finding.title + where), ...findingBody(report, finding),
            consequences.length > 0 && note("That would also remove most of:"),
            ...consequences.map(other => html("details", {},
                html("summary", {}, `${other.title} (${secondsText(other.seconds)})`), ...findingBody(report, other)))));
}

/** @type {(report: Report, findings: Finding[]) => Child} */
const findingLinks = (report, findings) => findings.length > 0 && titled("Findings", html("ul", {}, ...findings.map(finding =>
    html("li", {}, detailsLink(() => ({kind: "Finding", title: finding.title, content: findingBody(report, finding)}), finding.title),
         html("span", {class: "note"}, ` ${secondsText(finding.seconds)} at stake`)))));

/**
 * Links to the findings that rest on some evidence. A component of null stands for any.
 * @type {(report: Report, component: string | null, isAbout: (evidence: Evidence) => boolean) => Child}
 */
const findingsAbout = (report, component, isAbout) => findingLinks(report, report.findings.filter(finding =>
    (component ?? finding.component) === finding.component && evidenceOf(finding).some(isAbout)));

/** @type {(report: Report) => Child[]} */
function findingsView(report) {
    const {findings, finding_count, total} = report, causes = findings.filter(({cause}) => cause === null);
    if (!findings.length)
        return [html("p", {}, total.io_seconds === null && total.mpi_seconds === null
            ? "None: the log records no time in I/O or MPI to judge by."
            : "None: nothing that was recorded puts enough of the run time at stake.")];
    const cards = causes.map(finding => findingCard(report, finding)), others = cards.splice(5);
    return [...cards,
            others.length > 0 && html("details", {}, html("summary", {}, counted(others.length, "more finding")), ...others),
            causes.length > 1 && note("Ranked by what the remedy may save. Findings may overlap, so they do not add up."),
            shortfallNote(findings.length, finding_count, "finding")];
}

/* The lines of the program that made the calls. */

/* Values of enum lekha_site_operation. The first four are also numbers in PARTS. */
const FAILED_LOOKUP = 4, MPI_CALL = 5;

/** @type {(site: CallSite) => string} */
const siteColour = ({operation}) =>
    operation === MPI_CALL ? COLOURS.mpi : operation === FAILED_LOOKUP ? COLOURS.metadata : PARTS[operation][0];

/** @type {(site: CallSite) => string} */
const actionText = ({action, callee, estimated}) =>
    (callee && !action.includes(callee) ? `${action} (${callee})` : action) + (estimated ? " ~" : "");

/** @type {(sites: CallSite[]) => Child} */
const samplesNote = sites => sites.some(site => site.estimated) && note("~ Estimated from samples.");

/** @type {(report: Report, sites: CallSite[], isPlain: boolean) => HTMLElement} */
const sitesTable = (report, sites, isPlain) => html("div", {}, table(sites, [
    ["Called from", site => site.place],
    ["Call", actionText],
    !isPlain && report.component_count > 1 && ["Component", site => site.component],
    !isPlain && ["On", site => site.target ?? ""],
    [TERMS.slowest, site => site.seconds, secondsText],
    [TERMS.summed, site => site.total_seconds, secondsText],
    ["Calls", site => site.calls, countText],
    ["Bytes", site => site.bytes, bytesText],
], {sortedBy: TERMS.slowest, isPlain, open: site => siteDetails(report, site)}), samplesNote(sites));

/**
 * Adds up the uses that have the same key.
 * @type {<Key>(uses: SitePart[], keyOf: (use: SitePart) => Key) => [Key, number[]][]}
 */
function sumUses(uses, keyOf) {
    const sums = new Map();
    for (const use of uses)
        sums.set(keyOf(use), [use[2], use[3], use[4]].map((amount, n) => amount + (sums.get(keyOf(use))?.[n] ?? 0)));
    return [...sums];
}

/** @type {() => Column<[unknown, number[]]>[]} */
const useColumns = () => [[TERMS.summed, ([, sums]) => sums[0], secondsText], ["Calls", ([, sums]) => sums[1], countText],
                          ["Bytes", ([, sums]) => sums[2], bytesText]];

/**
 * The sites of some uses, with their calls in just those uses. A component of null stands for any.
 * @type {(report: Report, component: string | null, uses: SitePart[]) => Child}
 */
function siteUsesTable(report, component, uses) {
    const rows = sumUses(uses, ([site]) => report.callSites[site])
        .filter(([site]) => (component ?? site.component) === site.component);
    return rows.length > 0 && titled("Call sites",
        table(rows, [["Called from", ([site]) => site.place], ["Call", ([site]) => actionText(site)], ...useColumns()],
              {sortedBy: TERMS.summed, isPlain: true, open: ([site]) => siteDetails(report, site)}),
        samplesNote(rows.map(([site]) => site)));
}

/**
 * From the innermost frame outwards.
 * @type {(report: Report, frame: number) => StackFrame[]}
 */
function stackOf({stackFrames}, frame) {
    const frames = [];
    for (; frame >= 0; frame = stackFrames[frame][0])
        frames.push(stackFrames[frame]);
    return frames;
}

/** @type {(report: Report, site: CallSite) => Details} */
function siteDetails(report, site) {
    const number = report.callSites.indexOf(site), uses = report.siteUses.filter(use => use[0] === number);
    const byId = new Map(report.tree.files.flatMap(node => node.file?.component === site.component ? [[node.file.id, node]] : []));
    const files = sumUses(uses, use => byId.get(use[5])).flatMap(([node, sums]) => node
        ? [/** @type {[FileNode, number[]]} */ ([node, sums])] : []);
    const variables = sumUses(uses, use => report.variables[use[1]]).filter(([variable]) => variable);
    const stacks = report.stacks.filter(stack => stack[0] === number).slice(0, 5), options = {sortedBy: TERMS.summed, isPlain: true};
    return {kind: "Call site", title: site.place, content: [
        definitions([["Call", actionText(site)], report.component_count > 1 && ["Component", site.component],
            !!site.target && ["On", html("code", {}, site.target)], [TERMS.slowest, secondsText(site.seconds)],
            [TERMS.summed, secondsText(site.total_seconds)], ["Calls", countText(site.calls)],
            site.bytes > 0 && ["Bytes", `${bytesText(site.bytes)}, ${bytesText(ratio(site.bytes, site.calls))} in the mean call`]]),
        samplesNote([site]),
        findingsAbout(report, site.component,
                      ({type, name, place}) => type === "call_site" && name === site.place && place === site.action),
        titled("Stacks that lead here", ...stacks.map(([, frame, seconds], index) => html("details", index ? {} : {open: ""},
            html("summary", {}, `${percentText(ratio(seconds, site.total_seconds) ?? 0)} of its time`),
            html("ol", {class: "stack"}, ...stackOf(report, frame).map(([, text, origin]) =>
                html("li", origin === USER_FRAME ? {} : {class: "note"}, html("code", {}, text))))))),
        ranksBreakdown(site, siteColour(site)),
        variables.length > 0 && titled("Datasets and variables", table(variables, [["Name", ([{name}]) => name], ...useColumns()],
                                       {...options, open: ([variable]) => variableDetails(report, variable)})),
        files.length > 0 && titled("Files", table(files, [["File", ([{path}]) => path], ...useColumns()],
                                   {...options, open: ([node]) => fileDetails(report, node)}))]};
}

/** @type {(report: Report) => Child[] | null} */
const callSitesView = report => !report.callSites.length ? null : [...flameGraph(report),
    titled("By line", sitesTable(report, report.callSites, false)),
    shortfallNote(report.callSites.length, report.callSiteCount, "call site")];

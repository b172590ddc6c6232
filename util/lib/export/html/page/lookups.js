/* Calls by path that opened no file, of which the failed ones matter most. */

/** @type {(kind: string) => string} */
const lookupKindText = kind => kind[0].toUpperCase() + kind.slice(1).replace(/_/g, " ");

/** @type {(report: Report, lookups: Lookups) => Details} */
function lookupsDetails(report, {folder, component, kinds, not_found, seconds}) {
    const sites = report.callSites.filter(site => site.component === component && site.operation === FAILED_LOOKUP);
    return {kind: "Lookups in a folder", title: folder, content: [
        definitions([report.component_count > 1 && ["Component", component], [TERMS.slowest, secondsText(seconds)],
                     not_found.length > 0 && ["Not found, among others", html("code", {}, not_found.join(", "))]]),
        findingsAbout(report, component, evidence => evidence.type === "folder" && evidence.name === folder),
        titled("Calls", table(Object.entries(kinds), [
            ["Kind", ([kind]) => lookupKindText(kind)],
            ["Calls", ([, cost]) => cost.calls, countText],
            [TERMS.summed, ([, cost]) => cost.total_seconds, secondsText]], {isPlain: true, sortedBy: "Calls"})),
        sites.length > 0 && titled("Call sites of failed lookups, in any folder", sitesTable(report, sites, true))]};
}

/** @type {(report: Report) => Child[] | null} */
const lookupsView = report => !report.lookups.length ? null : [
    html("p", {}, Object.entries(report.lookup_totals).map(([kind, {calls, total_seconds}]) =>
        `${lookupKindText(kind)}: ${countText(calls)} (${secondsText(total_seconds)})`).join(" · ")),
    table(report.lookups, [
        ["Folder", lookups => lookups.folder],
        report.component_count > 1 && ["Component", lookups => lookups.component],
        ["Not found, among others", lookups => lookups.not_found.join(", ")],
        ["Failed calls", lookups => lookups.failed_calls, countText],
        ["All calls", lookups => lookups.calls, countText],
        [TERMS.slowest, lookups => lookups.seconds, secondsText],
        [TERMS.summed, lookups => lookups.total_seconds, secondsText],
    ], {sortedBy: TERMS.slowest, open: lookups => lookupsDetails(report, lookups)}),
    note("Calls by path that opened no file, such as the search for a library or a module. The folders with the most time.")];

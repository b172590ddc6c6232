/* The tables of MPI calls and of regions. */

const ITEM_KINDS = {sites: {number: 1, noun: "function", heading: "Function", sides: ["Received", "Sent"]},
                    regions: {number: 2, noun: "region", heading: "Region", sides: ["Read", "Written"]}};

/** @type {(item: Item) => Amount[]} */
const itemBytes = item => [item.bytes_read ?? item.bytes_received ?? null, item.bytes_written ?? item.bytes_sent ?? null];

/** @type {(report: Report, kind: keyof ITEM_KINDS, item: Item) => Details} */
function itemDetails(report, kind, item) {
    const sites = report.callSites.filter(site => site.component === item.component && site.callee === item.name);
    return {kind: kind === "sites" ? "MPI call" : "Region", title: item.name, content: [
        definitions([!!item.place && ["Called from", html("code", {}, item.place)],
            report.component_count > 1 && ["Component", item.component],
            [TERMS.slowest, secondsText(item.seconds)], [TERMS.summed, secondsText(item.total_seconds)],
            ["Calls", countText(item.calls)], [ITEM_KINDS[kind].sides[0], bytesText(itemBytes(item)[0])],
            [ITEM_KINDS[kind].sides[1], bytesText(itemBytes(item)[1])], [TERMS.ranks, countText(item.ranks)]]),
        findingsAbout(report, item.component, ({type, name, place}) =>
            kind === "sites" && type === "mpi_call" && name === item.name && (!place || place === item.place)),
        sites.length > 0 && titled(`All call sites of ${item.name}`, sitesTable(report, sites, true))]};
}

/** @type {(report: Report, kind: keyof ITEM_KINDS) => Child[] | null} */
function itemsTable(report, kind) {
    const items = report[kind], {number, noun, heading, sides} = ITEM_KINDS[kind], slowest = TERMS.slowest;
    return !items.length ? null : [table(items, [
        [heading, item => item.name],
        items.some(item => item.place) && ["Called from", item => item.place ?? null],
        report.component_count > 1 && ["Component", item => item.component],
        [slowest, item => item.seconds, secondsText],
        [TERMS.summed, item => item.total_seconds, secondsText],
        [sides[0], item => itemBytes(item)[0], bytesText],
        [sides[1], item => itemBytes(item)[1], bytesText],
        ["Calls", item => item.calls, countText],
        [TERMS.ranks, item => item.ranks, countText],
    ], {sortedBy: slowest, open: item => itemDetails(report, kind, item)}),
    kind === "regions" && note("A region's time leaves out the regions inside it."),
    items.length < report.itemCounts[number] &&
        note(`Of ${counted(report.itemCounts[number], noun)}, the table holds those with the most time, bytes or calls.`)];
}

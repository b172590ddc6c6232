/* Sortable tables. */

/** @type {(report: Report, kind: number, noun: string, sides: string[]) => Child[] | null} */
function itemsView(report, kind, noun, sides) {
    const items = [report.files, report.sites, report.regions][kind], slowest = "Time, slowest rank";
    if (!items.length)
        return null;
    return [table(items, [
        [noun[0].toUpperCase() + noun.slice(1), item => item.name],
        items.some(item => item.place) && ["Called from", item => item.place ?? null],
        report.component_count > 1 && ["Component", item => item.component],
        [slowest, item => item.seconds, secondsText],
        ["Time, all ranks", item => item.total_seconds, secondsText],
        [sides[0], item => item.bytes_read ?? item.bytes_received ?? null, bytesText],
        [sides[1], item => item.bytes_written ?? item.bytes_sent ?? null, bytesText],
        ["Calls", item => item.calls, countText],
        ["Ranks", item => item.ranks, countText],
    ], {sortedBy: slowest}), noun === "region" && note("A region's time leaves out the regions inside it."),
    items.length < report.itemCounts[kind] &&
        note(`Of ${counted(report.itemCounts[kind], noun)}, the table holds the leaders by time, bytes and calls.`)];
}

/** @type {(report: Report) => Child[] | null} */
function interfacesView({interfaces}) {
    const uses = Object.entries(interfaces).map(([name, use]) => ({name, ...use}));
    return !uses.length ? null : [table(uses, [
        ["Interface", use => use.name],
        ["Files", use => use.files, countText],
        ["Read", use => use.bytes_read, bytesText],
        ["Reads", use => use.reads, countText],
        ["Written", use => use.bytes_written, bytesText],
        ["Writes", use => use.writes, countText],
        ["Metadata calls", use => use.metadata_calls, countText],
        ["Time, slowest rank", use => use.seconds, secondsText],
        ["Rate", use => ratio(knownSum([use.bytes_read, use.bytes_written]), use.seconds), rateText],
    ]), uses.length > 1 && note("A call may pass through several interfaces, so the rows do not add up.")];
}

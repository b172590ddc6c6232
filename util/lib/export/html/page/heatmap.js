/* Bytes by rank and time. */

/** @type {(amounts: number[], seconds: number) => string[]} */
const bytesAndRates = (amounts, seconds) => sidesLines(amounts)
    .map((line, side) => amounts[side] ? `${line} (${rateText(amounts[side] / seconds)})` : line);

/**
 * Whether the selection's window ends inside a recorded bin, whose bytes were then shared out evenly.
 * @type {(report: Report, map: IoChart) => boolean}
 */
const cutsBins = ({shownTime, hasWindowEnd, ownJob}, {calls, finest}) => !calls && shownTime.slice(0, hasWindowEnd ? 2 : 1)
    .map(end => (end - (ownJob?.delay ?? 0)) / finest).some(bins => Math.abs(bins - Math.round(bins)) > 1e-4);

/**
 * The bytes and rates of whatever is in sight.
 * @type {(report: Report, map: IoChart, heading?: string) => Child[]}
 */
function heatmapTotals(report, map, heading = zoomText(report)) {
    const view = zoomedView(report, map, [Infinity, 1]), columns = lineSums(view, false), seconds = zoomedSeconds(report);
    const lengths = columns.map((_, column) => lengthOf(cellSpan(view.x, column, zoom.time ?? report.shownTime)));
    return [html("div", {class: "legend totals"}, html("b", {}, heading), ...["Read", "Written"].map((name, side) => {
        const bytes = sumOf(view.planes[side]);
        const peak = greatest(columns.map((amounts, column) => amounts[side] / lengths[column] || 0));
        return html("span", {}, html("i", {style: `background: ${PARTS[side][0]}`}),
            `${name}: ${bytes && (!view.isExact || cutsBins(report, map)) ? "about " : ""}${bytesText(bytes)}`,
            bytes > 0 && `, ${rateText(bytes / seconds)} on average, ${rateText(peak)} at the peak`);
    }))];
}

/** @type {(report: Report, grid: IoChart, shows: boolean[]) => Child[]} */
function heatmap(report, grid, shows) {
    const scaleKey = html("div", {class: "legend"});
    /** @type {RankMap} */
    const map = {
        name: `Bytes through ${grid.interface}`, grid, shows, unit: 1, write: bytesText, lines: bytesAndRates,
        rateAxis: {title: "Rate", units: BYTE_UNITS.map(([size, name]) => [size, `${name}/s`])},
        colours: (view, plot) => {
            const [read, written] = view.planes;
            const bytes = !shows[1] ? read : !shows[0] ? written : read.map((amount, cell) => amount + written[cell]);
            const {colourOf, key} = colourScale(perRankAndSecond(bytes, view, plot), rateText, `for each ${TERMS.rank.toLowerCase()}`);
            refill(scaleKey, [...key, grid.calls > 0 && html("span", {class: "note"},
                                                             `from ${counted(grid.calls, "traced call")}`)]);
            return colourOf;
        }};
    return [following(() => heatmapTotals(report, grid)), sumsChart(report, map), mapChart(report, map), scaleKey,
            closerPage(report, cellOf(grid), report.hasTrace ? 0 : grid.finest)];
}

/** @type {(report: Report) => IoChart[]} */
const heatmapsByBytes = ({heatmaps}) => heatmaps.map(map => ({map, bytes: sumOf(map.planes.map(sumOf))}))
    .sort((a, b) => b.bytes - a.bytes).map(({map}) => map);

/** @type {(report: Report) => Child[] | null} */
const heatmapView = report => byJob(report, ({heatmaps}) => heatmaps.length > 0, shown => {
    const maps = heatmapsByBytes(shown);
    return [switchable([maps.map(map => map.interface), ["Both ways", "Reads", "Writes"]],
                       ([choice, way]) => heatmap(shown, maps[choice], [way !== 2, way !== 1]))];
});

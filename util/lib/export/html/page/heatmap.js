/* Bytes by rank and time. */

/** @type {(amounts: number[], seconds: number) => string[]} */
const bytesAndRates = (amounts, seconds) => sidesLines(amounts)
    .map((line, side) => amounts[side] ? `${line} (${rateText(amounts[side] / seconds)})` : line);

/**
 * Whether the selection's window ends inside a recorded bin, whose bytes were then shared out evenly.
 * @type {(report: Report, map: IoChart) => boolean}
 */
const cutsBins = ({shownTime, hasWindowEnd}, {calls, finest}) => !calls && shownTime.slice(0, hasWindowEnd ? 2 : 1)
    .some(end => Math.abs(end / finest - Math.round(end / finest)) > 1e-6);

/**
 * The bytes and rates of whatever is in sight.
 * @type {(report: Report, map: IoChart) => Child[]}
 */
function heatmapTotals(report, map) {
    const view = zoomedView(report, map, [Infinity, 1]), columns = lineSums(view, false), seconds = zoomedSeconds(report);
    const lengths = columns.map((_, column) => lengthOf(cellSpan(view.x, column, zoom.time ?? report.shownTime)));
    return [html("div", {class: "legend totals"}, html("b", {}, zoomText(report)), ...["Read", "Written"].map((name, side) => {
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
            const {colourOf, key} = colourScale(perRankAndSecond(bytes, view, plot), rateText, "for each rank");
            refill(scaleKey, [...key, grid.calls > 0 && html("span", {class: "note"},
                                                             `from ${counted(grid.calls, "traced call")}`)]);
            return colourOf;
        }};
    return [following(() => heatmapTotals(report, grid)), sumsChart(report, map), mapChart(report, map), scaleKey,
            closerPage(report, grid, report.hasTrace ? 0 : grid.finest)];
}

/** @type {(report: Report) => Child[] | null} */
function heatmapView(report) {
    const maps = report.heatmaps.map(map => ({map, bytes: sumOf(map.planes.map(sumOf))}))
        .sort((a, b) => b.bytes - a.bytes).map(({map}) => map);
    return !maps.length ? null : [switchable([maps.map(map => map.interface), ["Both ways", "Reads", "Writes"]],
        ([choice, way]) => heatmap(report, maps[choice], [way !== 2, way !== 1]))];
}

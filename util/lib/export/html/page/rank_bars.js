/* The time of each rank, by class. */

/**
 * Where bars must share pixels, the one with the most I/O time stands for them, so that no straggler is hidden.
 * @type {(report: Report, partCount: number) => HTMLElement}
 */
function rankChart(report, partCount) {
    const bars = report.rankBars.map(values => values.map(amountOf));
    const all = {from: report.shownRanks[0], step: report.ranksPerBar, count: bars.length}, size = note();
    /** @type {(bar: Amount[]) => number} */
    const ioTime = bar => bar.length ? knownSum(bar.slice(1, 1 + IO_PARTS)) ?? 0 : -1;
    /** @type {Cells} */ let cells;
    /** @type {Amount[][]} */ let shown;
    return html("div", {}, chart({
        name: "Time by rank", across: ranksOfPage(report), height: 190,
        up: (across, pixels) => {
            const {first, merged} = cells = visibleCells(all, spanOf(across), report.shownRanks, pixels / 2);
            shown = Array.from({length: cells.count}, (_, index) => bars.slice(first + index * merged,
                    Math.min(first + (index + 1) * merged, cellAt(all, across.to - 0.5) + 1))
                .reduce((best, bar) => ioTime(bar) > ioTime(best) ? bar : best));
            const to = greatest(shown.map(bar => knownSum(bar.slice(1, 1 + partCount)) ?? 0)) || 1;
            return {title: "Time", from: 0, to, units: TIME_UNITS};
        },
        draw: plot => {
            const gap = cells.count > 100 ? 0 : 0.08 * cells.step;
            plot.area.append(stackedBars(shown.map(bar => bar.slice(1, 1 + partCount)), (bar, low, high) => {
                const [from, to] = cellSpan(cells, bar, report.shownRanks);
                return plot.box(from + gap, Math.max(to - gap, from + gap), low, high);
            }));
            refill(size, [cells.step > 1 &&
                `A bar stands for ${counted(cells.step, TERMS.rank.toLowerCase())}, and shows the one with the most ` +
                "I/O time. ", zoom.time && "These times are not cut to the zoom's window."]);
            return {columns: cells, describe: x => {
                const [rank, ...parts] = shown[cellAt(cells, x)] ?? [];
                return tipText(ranksText(report, cellSpan(cells, cellAt(cells, x), report.shownRanks)),
                               cells.step > 1 && typeof rank === "number" && `Shown: rank ${countText(rank)}`,
                               ...parts.length ? partsLines(parts) : [NOT_RECORDED]);
            }};
        }}), size);
}

/** @type {(report: Report) => Child[] | null} */
const ranksView = report => report.total.jobs === 1 && report.total.ranks === 1 ? []
    : byJob(report, ({rankBars}) => rankBars.some(bar => bar.length), rankCharts);

/** @type {(report: Report) => Child[]} */
function rankCharts(report) {
    const bars = report.rankBars.flatMap(values => values.length ? [values.slice(1).map(amountOf)] : []);
    return [switchable([["All time", "I/O and MPI", "I/O"]], ([choice]) => {
        const count = [PARTS.length, IO_PARTS + 1, IO_PARTS][choice];
        return [partsLegend(bars.map(parts => parts.map((seconds, part) => part < count || !seconds ? seconds : 0))),
                rankChart(report, count)];
    }), report.jobs.some(job => !job.has_ranks && job.ranks > 1) &&
        note("The last class includes the time before a process started and after it ended."), ...estimateNotes(report),
        report.ranksPerBar > 1 && closerPage(report, {seconds: Infinity, ranks: report.ranksPerBar}, 0)];
}

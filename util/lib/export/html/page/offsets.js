/* Where in a file the calls went over time, and when files were in use. */

/**
 * The rows that hold anything in a window of time, or else all.
 * @type {(grid: Grid, shown: Span[], byRow: boolean) => Span}
 */
function filledSpan(grid, shown, byRow) {
    const view = viewOf(grid, shown, shown, byRow ? [1, Infinity] : [Infinity, 1]), cells = byRow ? view.y : view.x;
    const isFilled = lineSums(view, byRow).map(amounts => amounts.some(Boolean));
    return !isFilled.includes(true) ? shown[Number(byRow)]
        : [cells.from + isFilled.indexOf(true) * cells.step, cells.from + (isFilled.lastIndexOf(true) + 1) * cells.step];
}

/** @type {(report: Report, map: IoChart) => Child[]} */
function offsetChart({shownTime}, map) {
    /** @type {Span} */
    const offsets = [map.y.from, endOf(map.y)];
    const time = cellSpan({...map.x, step: map.x.count * map.x.step}, 0, shownTime);
    return [legend([[COLOURS.read, "Read"], [COLOURS.write, "Written"], [COLOURS.both, "Both"]]), chart({
        name: "Offset against time", across: timeAxis(...lengthOf(time) ? time : shownTime), height: 280, isMap: true,
        up: across => {
            const [from, to] = filledSpan(map, [spanOf(across), offsets], true);
            return {title: "Offset", from, to, units: BYTE_UNITS};
        },
        draw: plot => {
            const view = viewOf(map, [spanOf(plot.across), spanOf(plot.up)], [shownTime, offsets], cellLimits(plot));
            const colours = [null, ...[COLOURS.read, COLOURS.write, COLOURS.both].map(pixelOf)], [read, written] = view.planes;
            paint(plot, view, cell => colours[Number(read[cell] > 0) + 2 * Number(written[cell] > 0)]);
            return {columns: view.x, rows: view.y, describe: (x, y) =>
                tipText(`Offset ${spanText(cellSpan(view.y, cellAt(view.y, y), offsets), BYTE_UNITS)}`,
                        spanText(cellSpan(view.x, cellAt(view.x, x), spanOf(plot.across)), TIME_UNITS),
                        ...sidesLines(amountsAt(view, x, y)))};
        }}),
        following(() => [note(
            `${counted(map.calls, "call")} of ${TERMS.allRanks}${zoom.ranks ? ", not only of those in the zoom" : ""}. A call is a ` +
            `line from its start and first byte to its end and last byte. The page's finest cell is ` +
            `${bytesText(map.y.step)} by ${secondsText(map.x.step)}.`)])];
}

/** @type {(report: Report) => Child[] | null} */
function offsetsView(report) {
    const plots = report.offsets.map(map => ({map, job: jobWithNumber(report, map.job ?? -1)}));
    const labels = plots.map(({map, job}) =>
        `${map.file ?? "A file without a name"} (${map.interface}${job ? `; ${job.component}, ${dateText(job.start)}` : ""})`);
    return !plots.length ? null : [switchable([labels], ([choice]) => {
        const {map, job} = plots[choice], own = reportOfJob(report, job);
        return [...offsetChart(own, map), closerPage(own, {seconds: map.x.step, ranks: 1}, 0)];
    }), report.hasMoreOffsets && note("More files were traced. To plot another, select it with --path.")];
}

/** @type {(report: Report) => Child[] | null} */
function spansView(report) {
    if (!report.spans.length)
        return null;
    const lanes = [...report.spans].reverse();
    return [legend([[COLOURS.read, "Reading"], [COLOURS.write, "Writing"]]), chart({
        name: "When files were in use", across: timeOfPage(report), height: 24 * lanes.length,
        up: labelAxis(lanes.map(({file}) => shortened(file ?? "", 45))),
        draw: plot => {
            const least = lengthOf(spanOf(plot.across)) / 400;
            lanes.forEach(({sides}, lane) => sides.forEach(([from, to], side) => {
                const low = lane + 0.5 - 0.36 * side, box = plot.box(from, Math.max(to, from + least), low, low + 0.36);
                if (to)
                    plot.area.append(svg("rect", {...box, style: `fill: ${PARTS[side][0]}`}));
            }));
            return {describe: (_, y) => tipText(lanes[Math.floor(y)].file ?? "", ...lanes[Math.floor(y)].sides.map(
                        ([from, to], side) => to > 0 && `${PARTS[side][1]}: from ${secondsText(from)} to ${secondsText(to)}`)),
                    open: (_, y) => {
                        const file = report.tree.files.find(({path}) => path === lanes[Math.floor(y)].file);
                        return file ? fileDetails(report, file) : null;
                    }};
        }}), note("The files with the most bytes, from the first call of any rank to the last. Pauses do not show.")];
}

/* From the page's JSON to what the views use. */

/**
 * A member of -1 was not recorded. In an array, such as the values of a counter, -1 is a number like any other.
 * @type {(value: any) => void}
 */
function markUnknown(value) {
    for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
        if (value[key] === -1 && typeof key === "string")
            value[key] = null;
        else if (value[key] && typeof value[key] === "object")
            markUnknown(value[key]);
    }
}

/** @type {(grid: Grid) => number} */
function endOfData({x, planes}) {
    let columns = 0;
    for (const plane of planes)
        for (let first = 0; first < plane.length; first += x.count)
            for (let column = x.count; column > columns; column--)
                columns = plane[first + column - 1] ? column : columns;
    return columns && x.from + columns * x.step;
}

/** @type {(text: string) => Promise<Report | Archive>} */
async function readReport(text) {
    /** @type {Report | Archive} */
    const report = JSON.parse(text);
    markUnknown(report);
    if ("is_archive" in report)
        return report;
    report.jobs.forEach((job, place) => Object.assign(job, report.placements[place]));
    const maps = [...report.heatmaps, ...report.activity ? [report.activity] : []];
    await Promise.all([...maps, ...report.offsets, ...report.messages ? [report.messages] : []].map(async grid =>
        grid.planes = await Promise.all(grid.packed.map(plane => unpackPlane(plane, grid.x.count * grid.y.count)))));
    report.tree = buildFileTree(report);

    // A run time may be in whole seconds, so bins and calls may end after it.
    const [from, to] = report.shownTime, last = greatest([...maps.map(endOfData), ...report.spans.flatMap(({sides}) => sides.flat())]);
    const end = Math.max(to, Math.min(last, report.latestShown));
    report.shownTime = [from, end > from ? end : from + 1];
    report.shownSeconds = to - from || lengthOf(report.shownTime);
    return report;
}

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

/** @type {(maps: TimeMaps) => Grid[]} */
const gridsOf = ({heatmaps, activity}) => [...heatmaps, ...activity ? [activity] : []];

/**
 * A run time may be in whole seconds, so bins, calls and other moments may lie after it.
 * @type {(maps: TimeMaps, moments: number[]) => void}
 */
function extendToData(maps, moments) {
    const [from, to] = maps.shownTime, last = greatest([maps.dataEnd, ...moments]);
    const end = Math.max(to, Math.min(last, maps.latestShown));
    maps.shownTime = [from, end > from ? end : from + 1];
    maps.shownSeconds = to - from || lengthOf(maps.shownTime);
}

/** @type {(text: string) => Promise<Report | Archive>} */
async function readReport(text) {
    /** @type {Report | Archive} */
    const report = JSON.parse(text);
    markUnknown(report);
    if ("is_archive" in report)
        return report;
    report.jobs.forEach((job, place) => Object.assign(job, report.placements[place]));
    report.components.forEach((component, place) => component.number = report.componentNumbers[place]);
    if (report.component_count <= MAX_TIME_BARS)
        report.components.sort((a, b) => a.number - b.number);
    if (!report.jobs.some(job => job.has_ranks))
        useTermsOfProcesses();
    await Promise.all([...[report, ...report.jobMaps].flatMap(gridsOf), ...report.offsets,
                       ...report.messages ? [report.messages] : []].map(async grid =>
        grid.planes = await Promise.all(grid.packed.map(plane => unpackPlane(plane, grid.x.count * grid.y.count)))));
    report.tree = buildFileTree(report);
    for (const maps of report.jobMaps) {
        for (const {x, y} of gridsOf(maps)) {
            x.from += maps.firstSecond;
            y.from += maps.firstRank;
        }
        extendToData(maps, []);
    }
    extendToData(report, [...report.spans.flatMap(({sides}) => sides.flat()), ...report.jobMaps.map(maps => maps.shownTime[1])]);
    report.ownReports = reportsOfJobs(report);
    return report;
}

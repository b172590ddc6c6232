/* Where the time went: on the slowest ranks and on average, and by rank. */

/** @type {[colour: string, name: string, key: keyof Elapsed][]} In the order of enum lk_time_class. */
const PARTS = [[COLOURS.read, "Reading", "read"], [COLOURS.write, "Writing", "write"], [COLOURS.sync, "Syncs", "sync"],
               [COLOURS.metadata, "Metadata", "metadata"], [COLOURS.mpi, "MPI", "mpi"],
               [COLOURS.startup, "Start-up", "startup"], [COLOURS.cpu, "CPU", "cpu"],
               [COLOURS.cpuWait, "Waiting for a CPU", "cpu_wait"], [COLOURS.rest, "The rest", "other"]];
/** Where a log lacks one of these, its time is part of writing or of the rest. */
const FINER_PARTS = new Set(["sync", "startup", "cpu", "cpu_wait"]);
const IO_PARTS = 4, CPU_PART = 6, MAX_TIME_BARS = 12;

/** @typedef {{name: string, rank: Amount, parts: Amount[]}} TimeBar */

/** @type {(name: string, load: {rank?: Amount, elapsed: Elapsed}) => TimeBar} */
const timeBar = (name, {rank = null, elapsed}) => ({name, rank, parts: PARTS.map(([, , key]) => elapsed[key])});

/**
 * The classes to show for some bars, each with its number and its name. With CPU time known, the rest is waiting.
 * @type {(bars: Amount[][]) => [part: number, name: string][]}
 */
const namedParts = bars => PARTS.flatMap(([, name, key], part) =>
    FINER_PARTS.has(key) && bars.every(parts => parts[part] === null) ? []
        : [[part, key === "other" && bars.every(parts => parts[CPU_PART] !== null) ? "Other waiting" : name]]);

/** @type {(parts: Amount[], part: number) => string} */
const partText = (parts, part) =>
    secondsText(parts[part]) + (parts[part] ? ` (${percentText(ratio(parts[part], knownSum(parts)))})` : "");

/** @type {(parts: Amount[]) => string[]} */
const partsLines = parts => namedParts([parts]).map(([part, name]) => `${name}: ${partText(parts, part)}`);

/** @type {(bars: Amount[][]) => HTMLElement} */
const partsLegend = bars =>
    legend(namedParts(bars).flatMap(([part, name]) => bars.some(parts => parts[part]) ? [[PARTS[part][0], name]] : []));

/** @type {(report: Report) => Child[]} */
const estimateNotes = ({caveats, total}) => [
    caveats.some(({kind}) => kind === "estimated") &&
        note("For files that all ranks shared, the log keeps no time for each rank, so their sum was shared out."),
    total.time_is_estimated &&
        note("The log holds only sums over threads and calls, from which these elapsed times are estimated.")];

/** @type {(job: Job) => TimeBar[]} */
function timeBarsOfJob(job) {
    const {io_seconds: io, mpi_seconds: mpi} = job.mean;
    if (io === null && mpi === null)
        return [];
    if (job.ranks === 1 || !job.has_ranks)
        return [timeBar(job.has_ranks ? "The one rank" : "The job", {elapsed: job.mean.elapsed})];
    return [...io === null ? [] : [timeBar("Slowest in I/O", job.most_io)],
            ...mpi === null ? [] : [timeBar("Slowest in MPI", job.most_mpi)], timeBar("Mean rank", job.mean)];
}

/** @type {(bar: TimeBar) => string} */
const barName = ({name, rank}) => rank === null ? name : `${name}: rank ${rank}`;

/** @type {(parts: Amount[], part: number) => HTMLElement} */
function accountCell(parts, part) {
    const share = ratio(parts[part], knownSum(parts)) ?? 0;
    return html("td", parts[part] === null ? {class: "absent"} : {}, secondsText(parts[part]),
                share >= 0.01 && html("span", {class: "note"}, ` ${Math.round(100 * share)}%`));
}

/**
 * The bars, and below them the same as figures. The result is empty if they hold no time.
 * @type {(bars: TimeBar[]) => Child[]}
 */
function timeAccount(bars) {
    const lanes = [...bars].reverse(), all = lanes.map(({parts}) => parts), longest = greatest(all.map(parts => knownSum(parts) ?? 0));
    if (!longest)
        return [];
    const classes = namedParts(all).filter(([part]) => all.some(parts => parts[part] !== 0));
    return [partsLegend(all), chart({
        name: "Where the time went", across: {title: "Time", from: 0, to: longest, units: TIME_UNITS}, isMap: true,
        up: labelAxis(lanes.map(({name}) => shortened(name, 24))), height: 28 * lanes.length,
        draw: plot => {
            plot.area.append(stackedBars(all, (lane, from, to) => plot.box(from, to, lane + 0.14, lane + 0.86)));
            return {describe: (_, y) => tipText(barName(lanes[Math.floor(y)]), ...partsLines(all[Math.floor(y)]))};
        }}),
        html("div", {class: "scroll"}, html("table", {class: "account"},
            html("thead", {}, html("tr", {}, html("td"), ...classes.map(([, name]) => html("th", {scope: "col"}, name)))),
            html("tbody", {}, ...bars.map(bar => html("tr", {}, html("th", {scope: "row"}, barName(bar)), ...classes.map(([part]) =>
                accountCell(bar.parts, part)))))))];
}

/** @type {(report: Report) => Child[] | null} */
function timeView(report) {
    const {components, jobs, total, component_count} = report;
    const longest = components.filter(({io_seconds, mpi_seconds}) => io_seconds !== null || mpi_seconds !== null)
        .sort((a, b) => (b.run_seconds ?? 0) - (a.run_seconds ?? 0)).slice(0, MAX_TIME_BARS);
    const account = timeAccount(total.jobs === 1 ? timeBarsOfJob(jobs[0])
        : components.filter(component => longest.includes(component)).map(component => timeBar(component.name, component)));
    return !account.length ? null : [...account, ...estimateNotes(report), total.jobs > 1 &&
        note(`The mean rank of each ${component_count > MAX_TIME_BARS ? "of the longest components" : "component"}, ` +
             "summed over its jobs.")];
}

/**
 * Where bars must share pixels, the one with the most I/O time stands for them, so that no straggler is hidden.
 * @type {(report: Report, partCount: number) => HTMLElement}
 */
function rankChart(report, partCount) {
    const bars = report.rankBars.map(values => values.map(value => value < 0 ? null : value));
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
            refill(size, [cells.step > 1 && `A bar stands for ${counted(cells.step, "rank")}, and shows the one with the most ` +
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
function ranksView(report) {
    const bars = report.rankBars.flatMap(values => values.length ? [values.slice(1).map(value => value < 0 ? null : value)] : []);
    return !bars.length ? null : [switchable([["All time", "I/O and MPI", "I/O"]], ([choice]) => {
        const count = [PARTS.length, IO_PARTS + 1, IO_PARTS][choice];
        return [partsLegend(bars.map(parts => parts.map((seconds, part) => part < count || !seconds ? seconds : 0))),
                rankChart(report, count)];
    }), report.jobs.some(job => !job.has_ranks && job.ranks > 1) &&
        note("The last class includes the time before a process started and after it ended."), ...estimateNotes(report)];
}

/* Where the time went: on the slowest ranks and on average, or in each component. */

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

/** @type {(name: string, parts: Amount[], part: number) => HTMLElement} */
function accountCell(name, parts, part) {
    const share = ratio(parts[part], knownSum(parts)) ?? 0;
    return html("td", {"data-title": name, class: parts[part] === null ? "absent" : ""}, secondsText(parts[part]),
                share >= 0.01 && html("span", {class: "note"}, ` ${Math.round(100 * share)}%`));
}

/** @type {(bars: TimeBar[], inShares: boolean) => HTMLElement} */
function accountChart(bars, inShares) {
    const lanes = [...bars].reverse();
    const lengths = lanes.map(({parts}) =>
        parts.map(seconds => inShares ? 100 * (ratio(seconds, knownSum(parts)) ?? 0) : seconds ?? 0));
    return chart({
        name: "Where the time went", isMap: true, height: 28 * lanes.length, up: labelAxis(lanes.map(({name}) => shortened(name, 24))),
        across: inShares ? {title: "Share of the run time (%)", from: 0, to: 100}
            : {title: "Time", from: 0, to: greatest(lengths.map(sumOf)), units: TIME_UNITS},
        draw: plot => {
            plot.area.append(stackedBars(lengths, (lane, from, to) => plot.box(from, to, lane + 0.14, lane + 0.86)));
            return {describe: (_, y) => tipText(barName(lanes[Math.floor(y)]), ...partsLines(lanes[Math.floor(y)].parts))};
        }});
}

/**
 * The bars, and below them the same as figures. The result is empty if they hold no time. Bars of different lengths can
 * be drawn as shares, and are so at first if the shortest would be too short to read.
 * @type {(bars: TimeBar[]) => Child[]}
 */
function timeAccount(bars) {
    const all = bars.map(({parts}) => parts), sums = all.map(parts => knownSum(parts) ?? 0), longest = greatest(sums);
    if (!longest)
        return [];
    const classes = namedParts(all).filter(([part]) => all.some(parts => parts[part]));
    const shortest = Math.min(...sums), scales = shortest < longest / 100 ? ["Shares", "Seconds"] : ["Seconds", "Shares"];
    /** @type {(choices: number[]) => Child[]} */
    const draw = ([choice]) => [partsLegend(all), accountChart(bars, scales[choice] === "Shares")];
    return [...shortest < 0.9 * longest ? [switchable([scales], draw)] : draw([0]), fitted(html("table", {class: "account"},
        html("thead", {}, html("tr", {}, html("td"), ...classes.map(([, name]) => html("th", {scope: "col"}, name)))),
        html("tbody", {}, ...bars.map(bar => html("tr", {}, html("th", {scope: "row"}, shortened(barName(bar), 60)),
                                                  ...classes.map(([part, name]) => accountCell(name, bar.parts, part))))))).element];
}

/** @type {(report: Report) => Child[] | null} */
function timeView(report) {
    const {components, jobs, total} = report;
    const timed = components.filter(({io_seconds, mpi_seconds}) => io_seconds !== null || mpi_seconds !== null);
    const account = timeAccount(total.jobs === 1 ? timeBarsOfJob(jobs[0])
        : timed.slice(0, MAX_TIME_BARS).map(component => timeBar(component.name, component)));
    return !account.length ? null : [...account, ...estimateNotes(report), total.jobs > 1 &&
        note(`A component's times are summed over its jobs${jobs.some(job => job.has_ranks) ? ", each on its mean rank" : ""}.`,
             timed.length > MAX_TIME_BARS && " These are the leading components; the details of the others have theirs.")];
}

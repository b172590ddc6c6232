/* Bar charts: where the time went, time by rank, when files were in use, and access sizes. */

/** @type {[colour: string, name: string, key: keyof Elapsed][]} */
const PARTS = [[COLOURS.read, "Reading", "read"], [COLOURS.write, "Writing", "write"], [COLOURS.sync, "Syncs", "sync"],
               [COLOURS.metadata, "Metadata", "metadata"], [COLOURS.mpi, "MPI", "mpi"],
               [COLOURS.startup, "Start-up", "startup"], [COLOURS.cpu, "CPU", "cpu"],
               [COLOURS.cpuWait, "Waiting for a CPU", "cpu_wait"], [COLOURS.rest, "The rest", "other"]];
/** Where a log lacks one of these, its time is part of writing or of the rest. */
const FINER_PARTS = new Set(["sync", "startup", "cpu", "cpu_wait"]);
const SIZE_EDGES = ["0", "100 B", "1 KiB", "10 KiB", "100 KiB", "1 MiB", "4 MiB", "10 MiB", "100 MiB", "1 GiB"];
const MAX_TIME_BARS = 12;

/** @type {(load: Load) => Amount[]} */
const partsOf = load => PARTS.map(([, , key]) => load.elapsed[key]);

/** @type {(load: Load) => number} */
const wholeTime = load => knownSum(partsOf(load)) ?? 0;

/** @type {(load: Load) => string[]} */
const loadLines = load => PARTS.filter(([, , key]) => load.elapsed[key] !== null || !FINER_PARTS.has(key))
    .map(([, name, key]) => {
        const seconds = load.elapsed[key];
        return `${name}: ${secondsText(seconds)}` + (seconds ? ` (${percentText(seconds / wholeTime(load))})` : "");
    });

/** @type {(loads: Load[]) => HTMLElement} */
const partsLegend = loads => legend(PARTS.flatMap(([colour, name, key]) =>
    loads.some(load => load.elapsed[key] !== null) ? [[colour, name]]
    : FINER_PARTS.has(key) ? [] : [[colour, `${name}: ${NOT_RECORDED}`]]));

/** @type {(parts: Amount[], boxOf: (from: number, to: number) => Attributes) => SVGElement[]} */
function stack(parts, boxOf) {
    let done = 0;
    return parts.flatMap((amount, part) =>
        amount ? [svg("rect", {...boxOf(done, done += amount), fill: PARTS[part][0]})] : []);
}

/** @type {(report: Report) => Child} */
const estimateNote = ({caveats}) => caveats.some(({kind}) => kind === "estimated") &&
    note("For files that all ranks shared, the log keeps no time for each rank, so their sum was shared out.");

/** @type {(report: Report) => Child} */
const overlapNote = ({total}) => total.time_is_estimated &&
    note("The log holds only sums over threads and calls, from which these elapsed times are estimated.");

/** @type {(job: Job) => Load} */
const slowestLoad = job => job.most_io.io_seconds === null ? job.most_mpi : job.most_io;

/** @type {(report: Report) => [string, Load][]} */
function timeBars({jobs, total}) {
    const timed = jobs.filter(job => job.mean.io_seconds !== null || job.mean.mpi_seconds !== null);
    if (total.jobs > 1)
        return timed.slice(0, MAX_TIME_BARS).sort((a, b) => a.delay - b.delay)
            .map(job => [shortened(job.component, 21), slowestLoad(job)]);
    const [job] = timed;
    if (!job || job.ranks === 1 || !job.has_ranks)
        return job ? [[job.has_ranks ? "The one rank" : "The job", job.mean]] : [];
    /** @type {[string, Load][]} */
    const bars = [["Slowest rank in I/O", job.most_io], ["Slowest rank in MPI", job.most_mpi],
                  ["Mean of the ranks", job.mean]];
    return bars.filter((_, bar) => [job.mean.io_seconds, job.mean.mpi_seconds, 0][bar] !== null);
}

/** @type {(report: Report) => Child[] | null} */
function timeView(report) {
    const bars = timeBars(report).reverse(), loads = bars.map(([, load]) => load);
    const longest = greatest(loads.map(wholeTime));
    if (!longest)
        return null;
    const chart = plot({title: "Time", from: 0, to: longest, units: TIME_UNITS},
                       {title: "", from: 0, to: bars.length, labels: bars.map(([name]) => name)},
                       {height: 50 + 28 * bars.length, left: 150});
    loads.forEach((load, row) =>
        chart.root.append(...stack(partsOf(load), (from, to) => chart.box(from, to, row + 0.14, row + 0.86))));
    chart.onHover((_, y) => {
        const [name, load] = bars[Math.floor(y)];
        return tipText(load.rank === null ? name : `${name}: rank ${load.rank}`, ...loadLines(load));
    });
    return [partsLegend(loads), chart.element, estimateNote(report), overlapNote(report), report.total.jobs > 1 &&
        note(`The slowest rank of each ${report.total.jobs > MAX_TIME_BARS ? "of the longest jobs" : "job"}.`)];
}

/**
 * Names some ranks of the axis that all jobs share.
 * @type {(report: Report, first: number, count: number) => string}
 */
function ranksText({jobs, total, rankCount}, first, count) {
    const last = Math.min(first + count, rankCount) - 1, text = rangeText("Rank", first, last);
    const job = total.jobs > 1 && jobs.find(job => job.firstRank <= first && last < job.firstRank + job.ranks);
    if (!job)
        return text;
    const within = rangeText("rank", first - job.firstRank, last - job.firstRank);
    return `${text} (${job.component}, ${within})`;
}

/** @type {(report: Report) => string} */
const rankTitle = report => report.total.jobs > 1 ? "Rank, job after job" : "Rank";

/** @type {(report: Report, showsRest: boolean) => HTMLElement} */
function rankChart(report, showsRest) {
    const {rankBars, ranksPerBar, rankCount} = report, gap = rankBars.length > 100 ? 0 : 0.08 * ranksPerBar;
    const shown = rankBars.map(load => load ? partsOf(load).slice(0, showsRest ? 5 : 4) : []);
    const highest = greatest(shown.map(parts => knownSum(parts) ?? 0)) || 1;
    const chart = plot(rankAxis(rankTitle(report), 0, rankCount),
                       {title: "Time", from: 0, to: highest, units: TIME_UNITS}, {height: 240});
    shown.forEach((parts, bar) => chart.root.append(svg("g", {"shape-rendering": "crispEdges"},
        ...stack(parts, (from, to) =>
            chart.box(bar * ranksPerBar + gap, Math.min((bar + 1) * ranksPerBar, rankCount) - gap, from, to)))));
    chart.onHover(x => {
        const bar = Math.floor(x / ranksPerBar), load = rankBars[bar];
        return tipText(ranksText(report, bar * ranksPerBar, ranksPerBar),
                       ranksPerBar > 1 && !!load && load.rank !== null && `Shown: rank ${countText(load.rank)}`,
                       ...load ? loadLines(load) : [NOT_RECORDED]);
    });
    return chart.element;
}

/** @type {(report: Report) => Child[] | null} */
function ranksView(report) {
    const loads = report.rankBars.flatMap(load => load ? [load] : []);
    return !loads.length ? null : [
        switchable([["Whole run", "I/O and MPI only"]], ([choice]) => [partsLegend(loads), rankChart(report, !choice)]),
        report.ranksPerBar > 1 &&
            note(`A bar stands for ${counted(report.ranksPerBar, "rank")}, and shows the one with the most I/O time.`),
        estimateNote(report), overlapNote(report)];
}

/** @type {(report: Report) => Child[] | null} */
function spansView({spans, span}) {
    if (!spans.length)
        return null;
    const lanes = [...spans].reverse(), end = greatest([span ?? 0, ...spans.flatMap(({sides}) => sides.flat())]);
    const labels = lanes.map(({file}) => shortened(file ?? "", 39));
    const chart = plot(timeAxis(0, end), {title: "", from: 0, to: lanes.length, labels},
                       {height: 50 + 24 * lanes.length, left: 290});
    lanes.forEach(({sides}, lane) => sides.forEach(([from, to], side) => {
        const low = lane + 0.5 - 0.36 * side, box = chart.box(from, Math.max(to, from + end / 400), low, low + 0.36);
        if (to)
            chart.root.append(svg("rect", {...box, fill: PARTS[side][0]}));
    }));
    chart.onHover((_, y) => tipText(lanes[Math.floor(y)].file ?? "", ...lanes[Math.floor(y)].sides.map(
        ([from, to], side) => to > 0 && `${PARTS[side][1]}: from ${secondsText(from)} to ${secondsText(to)}`)));
    return [legend([[COLOURS.read, "Reading"], [COLOURS.write, "Writing"]]), chart.element,
            note("The files with the most bytes, from the first call of any rank to the last. Pauses do not show.")];
}

/** @type {(sizes: Amount[][]) => HTMLElement} */
function sizesChart(sizes) {
    const labels = SIZE_EDGES.map((edge, bin) => SIZE_EDGES[bin + 1] ? `≤ ${SIZE_EDGES[bin + 1]}` : `> ${edge}`);
    const highest = greatest(sizes.flat().map(calls => calls ?? 0));
    const chart = plot({title: "Bytes in a call", from: 0, to: labels.length, labels},
                       {title: "Calls", from: 0, to: 1.12 * highest, units: COUNT_UNITS, isWhole: true}, {height: 210});
    sizes.forEach((bins, side) => bins.forEach((calls, bin) => {
        const from = bin + 0.08 + 0.43 * side, height = Math.max(calls ?? 0, highest / 150);
        if (calls)
            chart.root.append(svg("rect", {...chart.box(from, from + 0.41, 0, height), fill: PARTS[side][0]}),
                label(chart.x(from + 0.2), chart.y(height) - 4, "middle",
                      calls.toLocaleString("en-US", {notation: "compact"})));
    }));
    chart.onHover(x => {
        const bin = Math.floor(x), upper = SIZE_EDGES[bin + 1];
        return tipText([bin && `Above ${SIZE_EDGES[bin]}`, upper && `up to ${upper}`].filter(Boolean).join(", "),
                       ...["Reads", "Writes"].map((name, side) => `${name}: ${countText(sizes[side][bin])}`));
    });
    return chart.element;
}

/** @type {(report: Report) => Child[] | null} */
function sizesView({interfaces, sizes}) {
    /** @type {(name: string) => number} */
    const bytes = name => knownSum([interfaces[name].bytes_read, interfaces[name].bytes_written]) ?? 0;
    const names = Object.keys(interfaces);
    const sized = names.filter(name => sizes[name].flat().some(Boolean)).sort((a, b) => bytes(b) - bytes(a));
    const others = names.filter(name => !sized.includes(name) && (interfaces[name].reads || interfaces[name].writes));
    return !sized.length ? null : [
        switchable([sized.map(name => name === "STDIO" ? "STDIO, as traced" : name)], ([choice]) =>
            [legend([[COLOURS.read, "Reads"], [COLOURS.write, "Writes"]]), sizesChart(sizes[sized[choice]])]),
        others.length > 0 && note(`Sizes are ${NOT_RECORDED} for ${others.join(", ")}.`)];
}

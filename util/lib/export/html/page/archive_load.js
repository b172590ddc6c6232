/* An archive's load over calendar time, stacked by user, program or file system. */

const LEAST_LOAD_BAR = 2.5;
const SERIES_COLOURS = [COLOURS.read, COLOURS.write, COLOURS.mpi, COLOURS.metadata, "#56b4e9", COLOURS.sync, COLOURS.startup];
const OTHERS_COLOUR = "var(--edge)";

/** @type {(hours: Amount) => string} */
const hoursText = hours => hours === null ? NOT_RECORDED : hours && hours < 0.001 ? "under 0.001" : threeDigits(hours);

/**
 * In the order of a series' amounts. A job may use several file systems, so they cannot share out the last two.
 * @type {{name: string, key: keyof JobSums, units?: Units, write: (value: number) => string,
 *         mean?: (perSecond: number) => string}[]}
 */
const LOAD_MEASURES = [
    {name: "Node hours in I/O", key: "io_node_hours", write: threeDigits, mean: rate => `${threeDigits(rate * 3600)} nodes in I/O`},
    {name: "Written", key: "bytes_written", units: BYTE_UNITS, write: bytesText, mean: rateText},
    {name: "Read", key: "bytes_read", units: BYTE_UNITS, write: bytesText, mean: rateText},
    {name: "Node hours", key: "node_hours", write: threeDigits, mean: rate => `${threeDigits(rate * 3600)} nodes in use`},
    {name: "Jobs begun", key: "jobs", write: countText}];
const MEASURES_OF_FILESYSTEMS = 3;

/** @typedef {{name: string, points: number[][], group?: JobGroup}} LoadSeries It has no group if it stands for others. */

/** @type {(archive: Archive) => Span} */
const loadWindow = ({binStarts, step}) => zoom.dates ?? [binStarts[0], binStarts[binStarts.length - 1] + step];

/**
 * The series of a grouping, cut to the zoom.
 * @type {(archive: Archive, by: number) => LoadSeries[]}
 */
function seriesInWindow(archive, by) {
    const {groups, series, namedSeries} = archive.groupings[by], [from, to] = loadWindow(archive);
    return series.map((points, n) => ({
        ...n < namedSeries ? {name: groupName(by, groups[n]), group: groups[n]} : {name: "others"},
        points: points.filter(([bin]) => archive.binStarts[bin] >= from && archive.binStarts[bin] < to)}));
}

/** @type {(series: LoadSeries, measure: number) => number} */
const sumOfSeries = ({points}, measure) => points.reduce((sum, point) => sum + point[1 + measure], 0);

/**
 * The greatest series get a colour each, and the rest are joined.
 * @type {(all: LoadSeries[], measure: number) => (LoadSeries & {colour: string})[]}
 */
function colouredSeries(all, measure) {
    const used = all.map(series => ({series, sum: sumOfSeries(series, measure)})).filter(({sum}) => sum > 0)
        .sort((a, b) => b.sum - a.sum).map(({series}) => series);
    const named = used.filter(series => series.group).slice(0, SERIES_COLOURS.length);
    const points = used.flatMap(series => named.includes(series) ? [] : series.points);
    return [...named.map((series, n) => ({...series, colour: SERIES_COLOURS[n]})),
            ...points.length ? [{name: "others", points, colour: OTHERS_COLOUR}] : []];
}

/** @type {(archive: Archive, seriesOf: () => LoadSeries[], measure: number, height: number) => HTMLElement} */
function loadChart(archive, seriesOf, measure, height) {
    const {binStarts} = archive, {name, key, units, write, mean} = LOAD_MEASURES[measure];
    /** @type {(across: Axis, pixels: number) => {columns: Cells, layers: {name: string, colour: string}[], bars: number[][]}} */
    function barsOf({from, to}, pixels) {
        const step = Math.max(archive.step, calendarStep((to - from) * LEAST_LOAD_BAR / pixels)), first = startOfStep(from, step);
        const columns = {from: first, step, count: Math.ceil((to - first) / step)}, layers = colouredSeries(seriesOf(), measure);
        const bars = Array.from({length: columns.count}, () => layers.map(() => 0));
        layers.forEach(({points}, layer) =>
            points.forEach(point => bars[cellAt(columns, binStarts[point[0]])][layer] += point[1 + measure]));
        return {columns, layers, bars};
    }

    /** @type {(plot: Plot) => Readout} */
    function draw(plot) {
        const {columns, layers, bars} = barsOf(plot.across, plot.right - plot.left);
        /** @type {(bar: number) => Span} */
        const spanOf = bar => [Math.max(columns.from + bar * columns.step, plot.across.from),
                               Math.min(columns.from + (bar + 1) * columns.step, plot.across.to)];
        const pixel = (plot.across.to - plot.across.from) / (plot.right - plot.left), least = plot.up.to / height;
        const gap = columns.step > 6 * pixel ? pixel : 0;
        const outlines = layers.map(() => "");
        bars.forEach((amounts, bar) => {
            const [start, end] = spanOf(bar), sum = knownSum(amounts) ?? 0;
            const from = Math.min(start, plot.across.to - 2 * pixel), to = Math.max(end - gap, from + 2 * pixel);
            const scale = Math.max(1, 1.5 * least / sum); /* No bar that holds anything is too low to see. */
            let done = 0;
            amounts.forEach((amount, layer) => outlines[layer] += !amount ? ""
                : `M${plot.x(from)} ${plot.y(done)}H${plot.x(to)}V${plot.y(done += scale * amount)}H${plot.x(from)}z`);
        });
        plot.area.append(...layers.map(({colour}, layer) => svg("path", {d: outlines[layer], fill: colour, class: "bar"})));
        return {columns, describe(x) {
            const bar = Math.min(cellAt(columns, x), columns.count - 1), [from, to] = spanOf(bar), sum = knownSum(bars[bar]) ?? 0;
            return tipText(periodText(from, to),
                `${name}: ${write(sum)}` + (mean && sum ? `, or ${mean(sum / (to - from))} on average` : ""),
                ...layers.map((layer, n) => bars[bar][n] > 0 && `${shortened(layer.name, 50)}: ${write(bars[bar][n])}`));
        }};
    }

    /** @type {(across: Axis, pixels: number) => Axis} */
    function up(across, pixels) {
        const {columns, bars} = barsOf(across, pixels);
        return {title: `${name} per ${stepText(columns.step)}`, units, isWhole: key === "jobs", from: 0,
                to: 1.04 * greatest(bars.map(amounts => knownSum(amounts) ?? 0)) || 1};
    }
    return chart({name: `${name} over calendar time`, height, up, draw,
                  across: calendarAxis(binStarts[0], binStarts[binStarts.length - 1] + archive.step)});
}

/** @type {(archive: Archive, by: number) => HTMLElement} */
function windowTable(archive, by) {
    const [from, to] = loadWindow(archive), rows = seriesInWindow(archive, by).filter(series => series.points.length);
    const measures = LOAD_MEASURES.slice(0, by === BY_FILESYSTEM ? MEASURES_OF_FILESYSTEMS : undefined);
    /** @type {Column<LoadSeries>[]} The sums have six digits, so they do without the tip that gives every byte. */
    const amounts = measures.map(({name, key, write}, measure) =>
        [name, series => archive.total[key] === null ? null : sumOfSeries(series, measure), value => write(value ?? 0)]);
    return table(rows, [[GROUPINGS[by].title, series => series.name], ...amounts,
                        ["Mean rate", series => (sumOfSeries(series, 1) + sumOfSeries(series, 2)) / (to - from), rateText]],
                 {isPlain: true, sortedBy: LOAD_MEASURES[0].name,
                  open: ({group}) => group ? jobGroupDetails(archive, by, group) : othersDetails(archive, by)});
}

/** @type {(archive: Archive) => Child[]} */
function closerLoadNote(archive) {
    const [from, to] = loadWindow(archive), isFinest = to - from < 100 * archive.step;
    return [!!zoom.dates && html("div", {class: "callout"},
        isFinest && `This page holds nothing finer than ${stepText(archive.step).replace(/^\D/, "one $&")}. `,
        ...dayText(archive.firstStart) === dayText(archive.lastStart)
            ? ["For a closer page, open a user, a program or a job in the tables."]
            : ["For a page of the jobs that began on these days:", closerArchiveCommand(archive, [])])];
}

/** @type {(archive: Archive) => Child[]} */
function loadView(archive) {
    const {undatedJobs, total} = archive;
    if (!archive.binStarts.length)
        return [note(`When the jobs began is ${NOT_RECORDED}.`)];
    const order = [archive.firstGrouping, ...[0, 1, 2].filter(by => by !== archive.firstGrouping)];
    const measures = LOAD_MEASURES.flatMap(({key}, measure) => total[key] === null ? [] : [measure]);
    measures.sort((a, b) => Number(!total[LOAD_MEASURES[a].key]) - Number(!total[LOAD_MEASURES[b].key]));
    return [switchable([order.map(by => `By ${GROUPINGS[by].noun}`), measures.map(measure => LOAD_MEASURES[measure].name)],
        ([choice, chosenMeasure]) => {
            const by = order[choice], measure = measures[chosenMeasure], seriesOf = () => seriesInWindow(archive, by);
            return by === BY_FILESYSTEM && measure >= MEASURES_OF_FILESYSTEMS
                ? [note("A job may use several file systems, so only its bytes and its time in I/O are shared out among them.")]
                : [following(() => [legend(colouredSeries(seriesOf(), measure)
                       .map(({colour, name}) => [colour, shortened(name, 32)]))]),
                   loadChart(archive, seriesOf, measure, 260),
                   following(() => [...closerLoadNote(archive),
                                    !!zoom.dates && titled(periodText(...zoom.dates), windowTable(archive, by))])];
        }),
        note("Drag across the chart, or press + on it, to zoom in. A job's amounts are spread evenly over its run. ",
             undatedJobs > 0 && `The chart leaves out ${counted(undatedJobs, "job")} whose start is ${NOT_RECORDED}.`)];
}

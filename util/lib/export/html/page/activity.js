/* What the ranks were doing over time: I/O, MPI or neither. */

const ACTIVITY_UNIT = 1e-6; /* The grid holds microseconds. */

/** @type {(amounts: number[], seconds: number, ranks: number) => string[]} */
function activityLines(amounts, seconds, ranks) {
    const lines = amounts.flatMap((amount, part) =>
        amount ? [`${PARTS[part][1]}: ${percentText(Math.min(1, amount * ACTIVITY_UNIT / seconds / ranks))} of the time`] : []);
    return lines.length ? lines : ["No I/O or MPI"];
}

/**
 * A cell has the colour of the class with the most time, and is the stronger the more of its time is in any class.
 * @type {(view: GridView, plot: Plot, shows: boolean[]) => (cell: number) => Pixel | null}
 */
function activityColours(view, plot, shows) {
    const {planes} = view, scale = perRankAndSecond(planes[0].map(() => ACTIVITY_UNIT), view, plot);
    const colours = planes.map((_, part) => pixelOf(PARTS[part][0]));
    return cell => {
        let sum = 0, most = 0, leader = 0;
        for (let part = 0; part < planes.length; part++) {
            const amount = shows[part] ? planes[part][cell] : 0;
            sum += amount;
            leader = amount > most ? part : leader;
            most = Math.max(most, amount);
        }
        colours[leader][3] = 70 + 185 * Math.min(1, sum * scale[cell]);
        return sum ? colours[leader] : null;
    };
}

/**
 * Shares of the time mean something only for the ranks of one job, which all run from its start to its end.
 * @type {(report: Report, grid: Grid) => Child[]}
 */
function activityTotals(report, grid) {
    const view = zoomedView(report, grid, [1, 1]), whole = zoomedSeconds(report) * lengthOf(zoom.ranks ?? report.shownRanks);
    const hasShares = report.jobs.length === 1 && report.jobs[0].has_ranks;
    return [html("div", {class: "legend totals"}, html("b", {}, zoomText(report)), ...view.planes.map((plane, part) => {
        const seconds = sumOf(plane) * ACTIVITY_UNIT;
        return seconds > 0 && html("span", {}, html("i", {style: `background: ${PARTS[part][0]}`}),
                                   `${PARTS[part][1]}: ${hasShares ? percentText(seconds / whole) : secondsText(seconds)}`);
    }), !hasShares && html("span", {class: "note"}, "summed over the processes"))];
}

/** @type {(report: Report) => Child[] | null} */
const activityView = report => byJob(report, ({activity}) => !!activity?.planes.some(plane => plane.some(Boolean)),
                                     shown => shown.activity ? activityCharts(shown, shown.activity) : []);

/** @type {(report: Report, grid: Grid & {finest: number}) => Child[]} */
function activityCharts(report, grid) {
    const used = grid.planes.map(plane => plane.some(Boolean));
    /** @type {(choice: number) => Child[]} */
    const draw = choice => {
        const shows = used.map((_, part) => !choice || (PARTS[part][2] === "mpi") === (choice === 2));
        /** @type {RankMap} */
        const map = {name: "Time in I/O and MPI", grid, shows, unit: ACTIVITY_UNIT, lines: activityLines,
                     write: amount => secondsText(amount * ACTIVITY_UNIT), rateAxis: {title: "Processes"},
                     colours: (view, plot) => activityColours(view, plot, shows)};
        return [following(() => activityTotals(report, grid)), sumsChart(report, map), mapChart(report, map)];
    };
    const hasBoth = used[4] && used.indexOf(true) < 4;
    return [...hasBoth ? [switchable([["I/O and MPI", "I/O", "MPI"]], ([choice]) => draw(choice))] : draw(0),
            note(`Each process was sampled every ${secondsText(grid.finest)}. A cell has the colour of what took most of ` +
                 "its time. Blank is computing, other waiting, or not running."),
            closerPage(report, cellOf(grid), report.hasTrace ? 0 : grid.finest)];
}

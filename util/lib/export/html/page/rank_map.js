/* What the charts of ranks against time share: the chart of sums above, and the bars of sums beside. */

/** @type {(width: number) => number} */
const marginForSums = width => width < 560 ? 16 : 110;

/**
 * @typedef {object} RankMap
 * @property {string} name
 * @property {Grid} grid
 * @property {boolean[]} shows Which of its planes are drawn.
 * @property {Omit<Axis, "from" | "to">} rateAxis For the sums of all shown ranks, per second.
 * @property {number} unit What turns the grid's amounts into those of that axis.
 * @property {(amount: number) => string} write
 * @property {(amounts: number[], seconds: number, ranks: number) => string[]} lines Describes any part of the map.
 * @property {(view: GridView, plot: Plot) => (cell: number) => Pixel | null} colours
 */

/** @type {(report: Report, grid: Grid, most: number[]) => GridView} */
const zoomedView = ({shownTime, shownRanks}, grid, most) =>
    viewOf(grid, [zoom.time ?? shownTime, zoom.ranks ?? shownRanks], [shownTime, shownRanks], most);

/**
 * The axes may cut the cells at their ends, which must not look emptier for that.
 * @type {(amounts: Float64Array, view: GridView, plot: Plot) => Float64Array}
 */
function perRankAndSecond(amounts, {x, y}, {across, up}) {
    const seconds = Array.from({length: x.count}, (_, column) => lengthOf(cellSpan(x, column, spanOf(across))));
    const rates = new Float64Array(amounts.length);
    for (let row = 0, cell = 0; row < y.count; row++)
        for (let column = 0, ranks = lengthOf(cellSpan(y, row, spanOf(up))); column < x.count; column++, cell++)
            rates[cell] = amounts[cell] && amounts[cell] / seconds[column] / ranks;
    return rates;
}

/** @type {(map: RankMap, amounts: number[], factor: number) => number[]} */
const shownParts = ({shows}, amounts, factor) => amounts.map((amount, plane) => shows[plane] ? amount * factor : 0);

/** @type {(report: Report, map: RankMap) => HTMLElement} */
function sumsChart(report, map) {
    /** @type {GridView} */ let view;
    /** @type {number[][]} */ let sums, /** @type {number[][]} */ rates;
    return chart({
        name: `${map.name}, summed over the ranks`, across: {...timeOfPage(report), title: ""}, height: 84, right: marginForSums,
        up: (across, pixels) => {
            view = zoomedView(report, map.grid, [pixels, 1]);
            sums = lineSums(view, false);
            rates = sums.map((amounts, column) =>
                shownParts(map, amounts, map.unit / lengthOf(cellSpan(view.x, column, spanOf(across))) || 0));
            return {...map.rateAxis, from: 0, to: greatest(rates.map(sumOf)) || 1};
        },
        draw: plot => {
            const ranks = zoom.ranks ?? report.shownRanks;
            plot.area.append(stackedBars(rates, (column, low, high) =>
                plot.box(...cellSpan(view.x, column, spanOf(plot.across)), low, high)));
            return {columns: view.x, describe: time => {
                const column = cellAt(view.x, time), span = cellSpan(view.x, column, spanOf(plot.across));
                return tipText(zoom.ranks ? ranksText(report, ranks) : `All ${TERMS.ranks.toLowerCase()}`, spanText(span, TIME_UNITS),
                               ...map.lines(sums[column] ?? view.planes.map(() => 0), lengthOf(span), lengthOf(ranks)));
            }};
        }});
}

/**
 * Returns what describes the row of a rank, which the keyboard reaches even if there is no room for the bars.
 * @type {(report: Report, map: RankMap, plot: Plot, view: GridView) => (rank: number) => string}
 */
function drawRowSums(report, map, plot, view) {
    const sums = lineSums(view, true), bars = sums.map(amounts => shownParts(map, amounts, 1));
    /** @type {(rank: number) => string} */
    function describeRow(rank) {
        const row = cellAt(view.y, rank), ranks = cellSpan(view.y, row, spanOf(plot.up));
        return tipText(ranksText(report, ranks),
                       ...map.lines(sums[row] ?? view.planes.map(() => 0), zoomedSeconds(report), lengthOf(ranks)));
    }
    const most = greatest(bars.map(sumOf)), left = plot.right + 12, room = plot.width - left - 2;
    if (room < 40 || !most)
        return describeRow;
    /** @type {(row: number, from: number, to: number) => Attributes} */
    const boxOf = (row, from, to) => ({...plot.box(0, 0, ...cellSpan(view.y, row, spanOf(plot.up))),
                                       x: left + from / most * room, width: (to - from) / most * room});
    const cover = svg("rect", {class: "sums", x: left, width: room, y: plot.top, height: plot.bottom - plot.top});
    /** @type {(event: PointerEvent) => void} */
    const describe = ({clientY}) => {
        const {bottom, height} = cover.getBoundingClientRect(), {from, to} = plot.up;
        cover.setAttribute("data-tip", describeRow(within(plot.up, from + (bottom - clientY) / height * (to - from))));
    };
    cover.addEventListener("pointermove", describe);
    cover.addEventListener("pointerdown", describe);
    plot.root.append(stackedBars(bars, boxOf), cover,
                     svg("path", {class: "frame", d: `M${left} ${plot.bottom + 0.5}h${room}v4`}),
                     label(plot.width, plot.bottom + 16, "end", map.write(most)),
                     label(left + room / 2, plot.bottom + 36, "middle", "Sum of the row"));
    return describeRow;
}

/** @type {(report: Report, map: RankMap) => HTMLElement} */
function mapChart(report, map) {
    const size = note();
    return html("div", {}, chart({
        name: map.name, across: timeOfPage(report), up: ranksOfPage(report), right: marginForSums, isMap: true,
        height: Math.max(Math.min(28 * lengthOf(report.shownRanks), 256), 60),
        draw: plot => {
            const view = zoomedView(report, map.grid, cellLimits(plot));
            const isMerged = view.x.step > map.grid.x.step || view.y.step > map.grid.y.step;
            paint(plot, view, map.colours(view, plot));
            const describeRow = drawRowSums(report, map, plot, view);
            for (let rank = plot.up.from + 1; rank < plot.up.to && plot.y(0) - plot.y(1) > 8; rank++)
                plot.root.append(svg("path", {class: "gap", d: `M${plot.left} ${Math.round(plot.y(rank)) + 0.5}H${plot.width}`}));
            const noun = rankTitle(report).startsWith("Process") ? "process" : "rank";
            refill(size, [`A cell is ${counted(view.y.step, noun)} by ${secondsText(view.x.step)}. `,
                          isMerged ? "Drag to zoom in on finer cells." : "Drag to zoom; the page has no finer cells."]);
            return {columns: view.x, rows: view.y, describeRow, describe: (time, rank) => {
                const times = cellSpan(view.x, cellAt(view.x, time), spanOf(plot.across));
                const ranks = cellSpan(view.y, cellAt(view.y, rank), spanOf(plot.up));
                return tipText(ranksText(report, ranks), spanText(times, TIME_UNITS),
                               ...map.lines(amountsAt(view, time, rank), lengthOf(times), lengthOf(ranks)));
            }};
        }}), size);
}

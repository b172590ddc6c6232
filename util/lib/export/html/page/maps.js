/* Charts of grids: the heatmap, offset against time, and the communication matrix. */

/* From light to dark, so that the order shows without any sense of hue, and unlike the colours of reads and writes. */
const RAMP = [[226, 238, 150], [150, 206, 130], [62, 160, 105], [14, 102, 76], [4, 42, 40]];
const RAMP_DECADES = 6, EXACT_IN_A_FLOAT = 2 ** 24;

/** @type {(base64: string, cells: number) => Promise<Float64Array>} */
async function unpackPlane(base64, cells) {
    const packed = new Blob([Uint8Array.from(atob(base64), letter => letter.charCodeAt(0))]);
    const stream = packed.stream().pipeThrough(new DecompressionStream("deflate"));
    const bytes = new Uint8Array(await new Response(stream).arrayBuffer()), value = new DataView(new ArrayBuffer(4));
    let next = Math.ceil(cells / 8);
    const count = (bytes.length - next) / 4;
    return new Float64Array(cells).map((_, cell) => {
        if (!(bytes[cell >> 3] & 0x80 >> cell % 8))
            return 0;
        for (let byte = 0; byte < 4; byte++)
            value.setUint8(byte, bytes[next + byte * count]);
        next++;
        return value.getFloat32(0);
    });
}

/** @type {(cells: Cells) => number} */
const endOf = cells => cells.from + cells.count * cells.step;

/** @type {(cells: Cells, value: number) => number} */
const cellAt = (cells, value) => Math.floor((value - cells.from) / cells.step);

/**
 * Colours the values on a logarithmic scale.
 * @type {(values: Float64Array, write: (value: number) => string) => {colourOf: (cell: number) => string, key: Child}}
 */
function colourScale(values, write) {
    const most = greatest(values), smallest = values.reduce((low, value) => value ? Math.min(low, value) : low, most);
    const least = Math.min(Math.max(smallest, most / 10 ** RAMP_DECADES), most / 10);
    /** @type {(cell: number) => string} */
    const colourOf = cell => {
        if (!values[cell])
            return "";
        const place = Math.max(0, Math.log(values[cell] / least) / Math.log(most / least)) * (RAMP.length - 1);
        const stop = Math.min(Math.floor(place), RAMP.length - 2);
        return `rgb(${RAMP[stop].map((level, c) => Math.round(level + (RAMP[stop + 1][c] - level) * (place - stop)))})`;
    };
    const ramp = `background: linear-gradient(to right, ${RAMP.map(stop => `rgb(${stop})`)})`;
    return {colourOf, key: !most ? note("Nothing moved this way.") : html("div", {class: "legend"},
        html("span", {}, `${smallest < least ? "≤ " : ""}${write(least)}`,
             html("i", {class: "ramp", style: ramp}), write(most)),
        html("span", {class: "note"}, "in a cell, on a logarithmic scale; blank is none"))};
}

/**
 * Paints the cells as one image, cut off where the axes end.
 * @type {(chart: OldPlot, grid: Grid, across: Axis, up: Axis, colourOf: (cell: number) => string) => void}
 */
function paint(chart, {x, y}, across, up, colourOf) {
    const canvas = filled(document.createElement("canvas"), {width: x.count, height: y.count}, []);
    const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    for (let cell = 0; cell < x.count * y.count; cell++) {
        const colour = colourOf(cell);
        if (colour) {
            context.fillStyle = colour;
            context.fillRect(cell % x.count, y.count - 1 - Math.floor(cell / x.count), 1, 1);
        }
    }
    const columns = (across.to - across.from) / x.step, rows = (up.to - up.from) / y.step;
    chart.root.append(svg("svg", {...chart.box(across.from, across.to, up.from, up.to), preserveAspectRatio: "none",
                                  viewBox: `0 ${y.count - rows} ${columns} ${rows}`},
                          svg("image", {width: x.count, height: y.count, href: canvas.toDataURL()})));
}

/** @type {(planes: ArrayLike<number>[], cell: number) => string[]} */
const cellLines = (planes, cell) => sidesLines(planes.map(plane => plane[cell]));

/** @type {(values: Float64Array, count: number, lineOf: (cell: number) => number) => number[]} */
function lineSums(values, count, lineOf) {
    const sums = Array(count).fill(0);
    values.forEach((value, cell) => sums[lineOf(cell)] += value);
    return sums;
}

const MARGIN_WIDTH = 120;

/**
 * The rate of all ranks together, to stand above a heatmap.
 * @type {(map: IoChart, planes: Float64Array[], sides: number[], across: Axis) => HTMLElement}
 */
function rateChart({x}, planes, sides, across) {
    const sums = planes.map(plane => lineSums(plane, x.count, cell => cell % x.count));
    const rates = sums[0].map((_, column) =>
        sums.map((bytes, side) => sides.includes(side) ? bytes[column] / x.step : 0));
    const chart = plot({...across, title: ""},
                       {title: "Rate", from: 0, to: greatest(rates.map(([read, written]) => read + written)) || 1,
                        units: BYTE_UNITS.map(([size, name]) => [size, `${name}/s`])},
                       {height: 96, right: MARGIN_WIDTH});
    chart.root.append(svg("g", {"shape-rendering": "crispEdges"}, ...rates.flatMap((parts, column) =>
        stack(parts, (low, high) =>
            chart.box(x.from + column * x.step, x.from + (column + 1) * x.step, low, high)))));
    chart.onHover(time => tipText(`All ranks, ${cellText(x, cellAt(x, time), TIME_UNITS)}`,
        ...cellLines(sums, cellAt(x, time)), `Rate: ${rateText(knownSum(rates[cellAt(x, time)]))}`));
    return chart.element;
}

/**
 * The bytes of each row over the whole run, to the right of a heatmap.
 * @type {(report: Report, chart: OldPlot, map: IoChart, planes: Float64Array[], sides: number[]) => void}
 */
function addRankTotals(report, chart, {x, y}, planes, sides) {
    const sums = planes.map(plane => lineSums(plane, y.count, cell => Math.floor(cell / x.count)));
    const rows = sums[0].map((_, row) => sums.map((bytes, side) => sides.includes(side) ? bytes[row] : 0));
    const most = greatest(rows.map(([read, written]) => read + written)), left = FULL_WIDTH - MARGIN_WIDTH + 14;
    const scale = (FULL_WIDTH - left - 4) / most, bottom = chart.y(0);
    rows.forEach((parts, row) => {
        const band = chart.box(0, 0, row * y.step, Math.min((row + 1) * y.step, report.rankCount));
        const tip = tipText(ranksText(report, row * y.step, y.step), ...cellLines(sums, row));
        chart.root.append(svg("g", {"shape-rendering": "crispEdges", "data-tip": tip},
            ...stack(parts, (from, to) => ({...band, x: left + from * scale, width: (to - from) * scale}))));
    });
    chart.root.append(svg("path", {class: "frame", d: `M${left} ${bottom + 0.5}H${FULL_WIDTH - 4}v4`}),
                      label(FULL_WIDTH, bottom + 17, "end", bytesText(most)),
                      label((left + FULL_WIDTH) / 2, bottom + 36, "middle", "Whole run"));
}

/** @type {(report: Report, map: IoChart, sides: number[]) => Child[]} */
function heatmap(report, map, sides) {
    const {x, y, planes} = map;
    const values = planes[0].map((_, cell) => sides.reduce((sum, side) => sum + planes[side][cell], 0));
    const across = timeAxis(x.from, endOf(x));
    const up = rankAxis(rankTitle(report), 0, Math.min(endOf(y), report.rankCount));
    const height = Math.max(Math.min(30 * y.count, 256), 100);
    const chart = plot(across, up, {height: height + 50, right: MARGIN_WIDTH});
    const {colourOf, key} = colourScale(values, bytesText);
    paint(chart, map, across, up, colourOf);
    addRankTotals(report, chart, map, planes, sides);
    chart.onHover((time, rank) => {
        const column = cellAt(x, time), row = cellAt(y, rank);
        return tipText(ranksText(report, row * y.step, y.step), cellText(x, column, TIME_UNITS),
                       ...cellLines(planes, row * x.count + column));
    });
    return [legend([[COLOURS.read, "Read"], [COLOURS.write, "Written"]]), rateChart(map, planes, sides, across),
            chart.element, key, note(`A cell is ${counted(y.step, "rank")} by ${secondsText(x.step)}` +
                                     (map.calls ? `, from ${counted(map.calls, "traced call")}.` : "."))];
}

/** @type {(report: Report) => Child[] | null} */
function heatmapView(report) {
    const maps = report.heatmaps.map(map => ({map, bytes: knownSum(map.planes.flatMap(plane => [...plane])) ?? 0}))
        .sort((a, b) => b.bytes - a.bytes).map(({map}) => map);
    return !maps.length ? null : [switchable([maps.map(map => map.interface), ["Both ways", "Reads", "Writes"]],
        ([choice, way]) => heatmap(report, maps[choice], way ? [way - 1] : [0, 1])),
        report.hasMoreHeatmaps && note("The page had no room for further heatmaps. Select fewer ranks with --rank.")];
}

/** @type {(map: IoChart) => Child[]} */
function offsetChart(map) {
    const {x, y, planes} = map, across = timeAxis(x.from, endOf(x));
    const up = {title: "Offset", from: y.from, to: endOf(y), units: BYTE_UNITS};
    const chart = plot(across, up, {height: 330}), colours = ["", COLOURS.read, COLOURS.write, COLOURS.both];
    paint(chart, map, across, up, cell => colours[Number(planes[0][cell] > 0) + 2 * Number(planes[1][cell] > 0)]);
    chart.onHover((time, offset) => {
        const column = cellAt(x, time), row = cellAt(y, offset);
        return tipText(`Offset ${cellText(y, row, BYTE_UNITS)}`, cellText(x, column, TIME_UNITS),
                       ...cellLines(planes, row * x.count + column));
    });
    return [legend([[COLOURS.read, "Read"], [COLOURS.write, "Written"], [COLOURS.both, "Both"]]), chart.element,
            note(`${counted(map.calls, "call")} of all ranks. A call is a line from its start and first byte to its ` +
                 `end and last byte. A cell is ${bytesText(y.step)} by ${secondsText(x.step)}.`)];
}

/** @type {(report: Report) => Child[] | null} */
const offsetsView = ({offsets, hasMoreOffsets}) => !offsets.length ? null : [
    switchable([offsets.map(map => `${map.file ?? "A file without a name"} (${map.interface})`)],
               ([choice]) => offsetChart(offsets[choice])),
    hasMoreOffsets && note("More files were traced. To plot another, select it with --path.")];

/** @type {(count: number) => string} */
const messagesText = count => (count < EXACT_IN_A_FLOAT ? "" : "about ") + counted(Math.ceil(count), "message");

/** @type {(report: Report, grid: Grid, which: number) => Child[]} */
function matrix(report, grid, which) {
    const {x, y, planes} = grid, end = Math.min(endOf(x), report.rankCount);
    const across = rankAxis("Receiving rank", x.from, end), up = rankAxis("Sending rank", y.from, end);
    const side = x.count > 64 ? 512 : x.count > 8 ? 384 : 240;
    const chart = plot(across, up, {width: side + 96, height: side + 50});
    const {colourOf, key} = colourScale(planes[which], which ? messagesText : bytesText);
    paint(chart, grid, across, up, colourOf);
    chart.onHover((receiver, sender) => {
        const column = cellAt(x, receiver), row = cellAt(y, sender), cell = row * x.count + column;
        return tipText(`From: ${ranksText(report, y.from + row * y.step, y.step)}`,
                       `To: ${ranksText(report, x.from + column * x.step, x.step)}`,
                       `${bytesText(planes[0][cell])} in ${messagesText(planes[1][cell])}`);
    });
    return [chart.element, key, note("Messages from one rank to another; collectives are not in it." +
        (x.step > 1 ? ` A cell is ${countText(x.step)} by ${counted(x.step, "rank")}.` : ""))];
}

/** @type {(report: Report) => Child[] | null} */
function messagesView(report) {
    const grid = report.messages;
    return grid ? [switchable([["Bytes", "Messages"]], ([which]) => matrix(report, grid, which))] : null;
}

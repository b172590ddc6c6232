/* Memory, duration and counters by frame. */

/** @type {(series: Series) => {name: string, title: string, units?: Units, write: (value: number) => string}} */
function describeSeries({kind, name, unit}) {
    if (kind === "memory")
        return {name: "Resident memory", title: "Memory", units: BYTE_UNITS, write: bytesText};
    if (kind === "duration")
        return {name: "Duration of a frame", title: "Time", units: TIME_UNITS, write: secondsText};
    return {name: name ?? "A counter without a name", title: unit ? `Value (${shortened(unit, 15)})` : "Value",
            write: value => unit ? `${value} ${unit}` : String(value)};
}

/**
 * Memory and time start at 0. A counter may vary little about a large value, so its axis fits its values.
 * @type {(series: Series) => {from: number, to: number}}
 */
function valueRange({kind, points}) {
    const least = kind === "counter" ? Math.min(...points.map(point => point[1])) : 0;
    const most = Math.max(...points.map(point => point[3])), margin = 0.05 * (most - least || Math.abs(most) || 1);
    return {from: least >= 0 && least < margin ? 0 : least - margin, to: most + margin};
}

/** @type {(series: Series, namesComponent: boolean) => HTMLElement} */
function seriesChart(series, namesComponent) {
    const {name, title, units, write} = describeSeries(series), {points, step, lastFrame} = series;
    /** @type {(point: number[]) => number} */
    const middle = ([number]) => (number * step + Math.min((number + 1) * step, lastFrame + 1)) / 2;
    /** @type {(x: number) => string} */
    function describe(x) {
        const [number, least, mean, highest] =
            points.reduce((best, point) => Math.abs(middle(point) - x) < Math.abs(middle(best) - x) ? point : best);
        return tipText(rangeText("Frame", number * step, Math.min((number + 1) * step - 1, lastFrame)),
            ...least === highest ? [write(mean)]
                : [`Greatest: ${write(highest)}`, `Mean: ${write(mean)}`, `Least: ${write(least)}`]);
    }
    return html("div", {}, html("h3", {}, namesComponent ? `${name} (${series.component})` : name), chart({
        name, across: {title: "Frame", from: 0, to: lastFrame + 1, isCells: true},
        up: {title, units, ...valueRange(series)}, height: 140,
        draw: ({x, y, root}) => {
            /** @type {(place: number) => string[]} */
            const line = place => points.map(point => `${x(middle(point))},${y(point[place])}`);
            root.append(svg("g", {style: `fill: ${COLOURS.read}`},
                svg("polygon", {points: [...line(1), ...line(3).reverse()].join(" "), opacity: 0.2}),
                svg("polyline", {points: line(2).join(" "), fill: "none", stroke: COLOURS.read, "stroke-width": 1.8}),
                ...points.length > 50 ? [] : points.map(point => svg("circle", {cx: x(middle(point)), cy: y(point[2]), r: 2.6}))));
            return {describe, columns: {from: 0, step, count: points.length}};
        }}));
}

/** @type {(report: Report) => Child[] | null} */
const framesView = ({series, hasMoreSeries, component_count}) => !series.length ? null : [
    note("The line is the mean over processes, and the band spans from the least to the greatest."),
    html("div", {class: "pair"}, ...series.map(one => seriesChart(one, component_count > 1))),
    hasMoreSeries && note(`Only the first ${series.length} charts are shown; lekha-to-csv gives all frame_counters.`)];

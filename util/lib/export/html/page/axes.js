/* Axes and their ticks. */

/** @typedef {[from: number, to: number]} Span It includes the first end and not the second. */

/**
 * @typedef {object} Axis
 * @property {number} from
 * @property {number} to
 * @property {string} title
 * @property {Units} [units]
 * @property {boolean} [isWhole] It has ticks at whole numbers only.
 * @property {boolean} [isCells] Also, number n stands for all from n to n + 1.
 * @property {string[]} [labels] One for each such cell, in place of numbers.
 * @property {(axis: Axis, wanted: number) => [number, string][]} [ticks] In place of round numbers.
 * @property {keyof Zoom} [follows] The part of the zoom that narrows this axis, and that a drag along it sets.
 */

const LETTER_WIDTH = 6.7; /* In pixels, of a chart's text on average. */
const TEXT_RULER = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));

/**
 * In pixels, in the font of a chart.
 * @type {(text: string, isBold?: boolean) => number}
 */
function textWidth(text, isBold = false) {
    TEXT_RULER.font = `${isBold ? "bold " : ""}12px system-ui, sans-serif`;
    return TEXT_RULER.measureText(text).width;
}

/** @type {(title: string, from: number, to: number) => Axis} */
const rankAxis = (title, from, to) => ({title, from, to, isCells: true, follows: "ranks"});

/** @type {(from: number, to: number, title?: string) => Axis} */
const timeAxis = (from, to, title = "Time since the start") => ({title, from, to, units: TIME_UNITS, follows: "time"});

/** @type {(labels: string[], title?: string) => Axis} */
const labelAxis = (labels, title = "") => ({title, from: 0, to: labels.length, labels});

/** @type {(value: number) => string} */
const tickText = value => value && (Math.abs(value) >= 1e7 || Math.abs(value) < 1e-4) ? value.toExponential()
    : Number.isInteger(value) ? countText(value) : String(value);

/**
 * Hours and days go by the length of the axis, so that a short window late in a long run has its ticks in seconds.
 * @type {(axis: Axis) => [size: number, name: string]}
 */
const unitOfAxis = ({from, to, units}) => !units ? [1, ""]
    : units === TIME_UNITS && to - from > 36000 ? unitFor(LONG_TIME_UNITS, (to - from) / 4) : unitFor(units, to);

/** @type {(axis: Axis, wanted: number) => {title: string, ticks: [number, string][]}} */
function ticksOf(axis, wanted) {
    if (axis.ticks)
        return {title: axis.title, ticks: axis.ticks(axis, wanted)};
    if (axis.labels)
        return {title: axis.title, ticks: axis.labels.map((label, index) => [index + 0.5, label])};
    const [size, unit] = unitOfAxis(axis);
    const isWhole = axis.isWhole || axis.isCells || unit === "B";
    const rough = Math.max((axis.to - axis.from) / size / wanted, isWhole ? 1 / size : 0);
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = power * ([1, 2, 5].find(factor => factor * power >= rough) ?? 10);
    const first = Math.ceil(axis.from / size / step - 1e-9), middle = axis.isCells ? 0.5 : 0;
    const ticks = Array.from({length: wanted + 2}, (_, index) => Number(((first + index) * step).toPrecision(13)) + 0)
        .filter(value => value * size + middle <= axis.to)
        .map(value => /** @type {[number, string]} */ ([value * size + middle, tickText(value)]));
    return {title: unit ? `${axis.title} (${unit})` : axis.title, ticks};
}

/** @type {(x: number, y: number, anchor: string, text: string, more?: Attributes) => SVGElement} */
const label = (x, y, anchor, text, more = {}) => svg("text", {x, y, "text-anchor": anchor, ...more}, text);

/**
 * Labels that stand too close take two lines, and then some are left out.
 * @type {(plot: Plot) => SVGElement[]}
 */
function axisAcross({across, x, left, right, bottom}) {
    const room = across.isCells ? 12 + 8 * countText(across.to).length : 85;
    const {title, ticks} = ticksOf(across, Math.max(across.follows === "dates" ? 3 : 4, Math.round((right - left) / room)));
    const gap = ticks.length > 1 ? x(ticks[1][0]) - x(ticks[0][0]) : Infinity;
    /** @type {(texts: string[]) => number} */
    const widthOf = texts => LETTER_WIDTH * greatest(texts.map(text => text.length));
    const breaks = !!across.labels && widthOf(across.labels) > gap;
    const lines = ticks.map(([, text]) => breaks ? text.split(/ (?=\S*$)/) : [text]);
    const every = Math.ceil((widthOf(lines.flat()) + 6) / gap) || 1;
    return [...ticks.flatMap(([value], index) => index % every ? [] : [
        svg("line", {class: "frame", x1: x(value), x2: x(value), y1: bottom, y2: bottom + 4}),
        ...lines[index].map((line, row) => label(x(value), bottom + 16 + 12 * row, "middle", line))]),
        label((left + right) / 2, bottom + (breaks ? 41 : 36), "middle", title)];
}

/** @type {(plot: Plot, hasRules: boolean) => SVGElement[]} */
function axisUp({up, y, left, right, top, bottom}, hasRules) {
    const {title, ticks} = ticksOf(up, Math.max(2, Math.ceil((bottom - top) / (up.isCells ? 24 : 34))));
    const letters = up.labels ? Math.floor((left - 10) / LETTER_WIDTH) : Infinity;
    return [...ticks.flatMap(([value, text]) => [
        svg("line", {class: "rule", x1: left - 4, x2: hasRules ? right : left, y1: y(value), y2: y(value)}),
        label(left - 7, y(value) + 4, "end", shortened(text, letters))]),
        label(-(top + bottom) / 2, 11, "middle", title, {transform: "rotate(-90)"})];
}

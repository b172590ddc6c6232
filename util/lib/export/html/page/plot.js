/* Axes, colours and values on hover, for all charts. */

/* Those of Okabe and Ito, which stay apart with each kind of colour blindness. */
const COLOURS = {read: "#0072b2", write: "#e69f00", metadata: "#cc79a7", mpi: "#009e73", rest: "#d5dae1",
                 sync: "#d55e00", startup: "#f0e442", cpu: "#56b4e9", cpuWait: "#7a828c", both: "#222222"};
const FULL_WIDTH = 1100, HALF_WIDTH = 540;

/**
 * @typedef {object} Axis
 * @property {number} from
 * @property {number} to
 * @property {string} title
 * @property {Units} [units]
 * @property {boolean} [isWhole] It has ticks at whole numbers only.
 * @property {boolean} [isCells] Also, number n stands for all from n to n + 1.
 * @property {string[]} [labels] One for each such cell, in place of numbers.
 */

/**
 * @typedef {object} Plot
 * @property {HTMLElement} element
 * @property {SVGElement} root
 * @property {(value: number) => number} x
 * @property {(value: number) => number} y
 * @property {(left: number, right: number, low: number, high: number) => Attributes} box
 * @property {(describe: (x: number, y: number) => string) => void} onHover Comes last.
 */

/** @type {(title: string, from: number, to: number) => Axis} */
const rankAxis = (title, from, to) => ({title, from, to, isCells: true});

/** @type {(from: number, to: number) => Axis} */
const timeAxis = (from, to) => ({title: "Time since the start", from, to,
                                 units: to > 36000 ? LONG_TIME_UNITS : TIME_UNITS});

/** @type {(axis: Axis, wanted: number) => {title: string, ticks: [number, string][]}} */
function ticksOf(axis, wanted) {
    if (axis.labels)
        return {title: axis.title, ticks: axis.labels.map((label, index) => [index + 0.5, label])};
    const [size, unit] = axis.units ? unitFor(axis.units, axis.to) : [1, ""];
    const isWhole = axis.isWhole || axis.isCells || unit === "B";
    const rough = Math.max((axis.to - axis.from) / size / wanted, isWhole ? 1 / size : 0);
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = power * ([1, 2, 5].find(factor => factor * power >= rough) ?? 10);
    const first = Math.ceil(axis.from / size / step), middle = axis.isCells ? 0.5 : 0;
    const ticks = Array.from({length: wanted + 2}, (_, index) => Number(((first + index) * step).toPrecision(13)) + 0)
        .filter(value => value * size + middle <= axis.to)
        .map(value => /** @type {[number, string]} */ ([value * size + middle, tickText(value)]));
    return {title: unit ? `${axis.title} (${unit})` : axis.title, ticks};
}

/** @type {(value: number) => string} */
const tickText = value => value && (Math.abs(value) >= 1e7 || Math.abs(value) < 1e-4) ? value.toExponential()
    : Number.isInteger(value) ? countText(value) : String(value);

/** @type {(width: number, height: number, label: string) => {root: SVGElement, element: HTMLElement}} */
function drawing(width, height, label) {
    const root = svg("svg", {viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label,
                             style: `min-width: ${0.7 * width}px; max-width: ${width}px`});
    return {root, element: html("div", {class: "scroll"}, root)};
}

/** @type {(x: number, y: number, anchor: string, text: string, more?: Attributes) => SVGElement} */
const label = (x, y, anchor, text, more = {}) => svg("text", {x, y, "text-anchor": anchor, ...more}, text);

/**
 * An empty chart. Without a title, the axis across has no labels either.
 * @type {(across: Axis, up: Axis, size: {width?: number, height: number, left?: number, right?: number}) => Plot}
 */
function plot(across, up, {width = FULL_WIDTH, height, left = 76, right = 20}) {
    const top = 8, bottom = height - (across.title ? 42 : 6), end = width - right;
    /** @type {Plot["x"]} */
    const x = value => left + (value - across.from) / (across.to - across.from) * (end - left);
    /** @type {Plot["y"]} */
    const y = value => bottom - (value - up.from) / (up.to - up.from) * (bottom - top);
    const below = ticksOf(across, Math.round((end - left) / (across.isCells && across.to <= 100 ? 26 : 90)));
    const beside = ticksOf(up, Math.ceil((bottom - top) / (up.isCells ? 26 : 36)));
    const {root, element} = drawing(width, height, `${beside.title} against ${below.title || "time"}`);
    for (const [value, text] of beside.ticks)
        root.append(svg("line", {class: "rule", x1: left - 4, x2: end, y1: y(value), y2: y(value)}),
                    label(left - 7, y(value) + 4, "end", text));
    for (const [value, text] of across.title ? below.ticks : [])
        root.append(svg("line", {class: "frame", x1: x(value), x2: x(value), y1: bottom, y2: bottom + 4}),
                    label(x(value), bottom + 17, "middle", text));
    root.append(svg("path", {class: "frame", d: `M${left - 0.5} ${top}V${bottom + 0.5}H${end}`}),
                label((left + end) / 2, height - 6, "middle", across.title && below.title),
                label(-(top + bottom) / 2, 12, "middle", beside.title, {transform: "rotate(-90)"}));
    /** @type {Plot["box"]} */
    const box = (from, to, low, high) => ({x: x(from), width: x(to) - x(from), y: y(high), height: y(low) - y(high)});
    /** @type {Plot["onHover"]} */
    const onHover = describe => {
        const cover = svg("rect", {...box(across.from, across.to, up.from, up.to),
                                   class: "cover", fill: "transparent"});
        cover.addEventListener("pointermove", ({clientX, clientY}) => {
            const bounds = cover.getBoundingClientRect();
            /** @type {(axis: Axis, part: number) => number} */
            const along = ({from, to}, part) => from + Math.min(Math.max(part, 0), 1 - 1e-6) * (to - from);
            cover.setAttribute("data-tip", describe(along(across, (clientX - bounds.left) / bounds.width),
                                                    along(up, (bounds.bottom - clientY) / bounds.height)));
        });
        root.append(cover);
    };
    return {element, root, x, y, box, onHover};
}

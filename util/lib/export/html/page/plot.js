/* Axes, colours and values on hover, for all charts. */

const FULL_WIDTH = 1100, HALF_WIDTH = 540;

/**
 * @typedef {object} OldPlot
 * @property {HTMLElement} element
 * @property {SVGElement} root
 * @property {(value: number) => number} x
 * @property {(value: number) => number} y
 * @property {(left: number, right: number, low: number, high: number) => Attributes} box
 * @property {(describe: (x: number, y: number) => string) => void} onHover Comes last.
 */

/** @type {(width: number, height: number, label: string) => {root: SVGElement, element: HTMLElement}} */
function drawing(width, height, label) {
    const root = svg("svg", {viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label,
                             style: `min-width: ${0.7 * width}px; max-width: ${width}px`});
    return {root, element: html("div", {class: "scroll"}, root)};
}

/**
 * An empty chart. Without a title, the axis across has no labels either.
 * @type {(across: Axis, up: Axis, size: {width?: number, height: number, left?: number, right?: number}) => OldPlot}
 */
function plot(across, up, {width = FULL_WIDTH, height, left = 76, right = 20}) {
    const top = 8, bottom = height - (across.title ? 42 : 6), end = width - right;
    /** @type {OldPlot["x"]} */
    const x = value => left + (value - across.from) / (across.to - across.from) * (end - left);
    /** @type {OldPlot["y"]} */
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
    /** @type {OldPlot["box"]} */
    const box = (from, to, low, high) => ({x: x(from), width: x(to) - x(from), y: y(high), height: y(low) - y(high)});
    /** @type {OldPlot["onHover"]} */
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

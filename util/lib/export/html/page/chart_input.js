/* Reading and zooming a chart by mouse, touch and keyboard. */

/** @typedef {[x: number, y: number]} Point In the units of a chart's axes. */

const LEAST_DRAG = 7; /* Pixels. Along an axis, a shorter drag leaves that axis as it is. */

/** @type {Record<string, [axis: 0 | 1, sign: number]>} */
const ARROW_KEYS = {ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowDown: [1, -1], ArrowUp: [1, 1]};

/** @type {(axis: Axis, value: number) => number} */
const within = ({from, to}, value) => Math.min(Math.max(value, from), to - 1e-6 * (to - from));

/** @type {(axis: Axis, cells: Cells | undefined, fallback: number) => Cells} */
const stepsOf = (axis, cells, fallback) => cells ?? (axis.isCells || axis.labels ? {from: 0, step: 1, count: axis.to}
    : {from: axis.from, step: (axis.to - axis.from) / fallback, count: fallback});

/**
 * The whole cells that two values lie in, and those between.
 * @type {(axis: Axis, cells: Cells, a: number, b: number) => Span}
 */
const snapped = (axis, cells, a, b) => [
    Math.max(axis.from, cells.from + cellAt(cells, Math.min(a, b)) * cells.step),
    Math.min(axis.to, cells.from + (cellAt(cells, Math.max(a, b)) + 1) * cells.step)];

/**
 * The next stop in a direction: the nearest one in the same row, or in the nearest other row.
 * @type {(stops: Point[], from: Point, axis: 0 | 1, sign: number) => Point}
 */
function nextStop(stops, from, axis, sign) {
    /** @type {(stop: Point, along: number) => number} */
    const distance = (stop, along) => Math.abs(stop[along] - from[along]);
    return stops.filter(stop => sign * (stop[axis] - from[axis]) > 0)
        .sort((a, b) => distance(a, 1) - distance(b, 1) || distance(a, 0) - distance(b, 0))[0] ?? from;
}

/**
 * Listens to a chart's element. The result must be called with each new drawing of it.
 * @type {(element: HTMLElement) => (plot: Plot, readout: Readout) => void}
 */
function chartInput(element) {
    /** @type {Plot} */ let plot;
    /** @type {Readout} */ let readout;
    /** @type {Axis[]} */ let axes = [];
    /** @type {Cells[]} */ let steps = [];
    /** @type {Point | null} The keyboard's place. */ let cursor = null;
    /** @type {Point | null} Where a drag, or a selection with Shift, began. */ let anchor = null;
    const brush = svg("rect", {class: "brush"}), marker = svg("circle", {class: "marker", r: 5});
    const coverBox = () => /** @type {Element} */ (plot.root.querySelector(".cover")).getBoundingClientRect();

    /** @type {(event: MouseEvent) => Point} */
    function pointOf({clientX, clientY}) {
        const {left, bottom, width, height} = coverBox(), parts = [(clientX - left) / width, (bottom - clientY) / height];
        return /** @type {Point} */ (axes.map((axis, n) => within(axis, axis.from + parts[n] * (axis.to - axis.from))));
    }

    /** @type {(a: Point, b: Point, least: number) => (Span | null)[]} */
    const spansBetween = (a, b, least) => [plot.x, plot.y].map((scale, n) =>
        axes[n].follows && Math.abs(scale(a[n]) - scale(b[n])) > least ? snapped(axes[n], steps[n], a[n], b[n]) : null);

    /** @type {(spans: (Span | null)[]) => void} */
    function showBrush(spans) {
        const [[from, to], [low, high]] = spans.map((span, n) => span ?? [axes[n].from, axes[n].to]);
        if (spans.some(Boolean))
            plot.root.append(filled(brush, plot.box(from, to, low, high), []));
        else
            brush.remove();
    }

    /** @type {(spans: (Span | null)[]) => boolean} */
    function zoomToSpans(spans) {
        anchor = null;
        brush.remove();
        zoomTo(Object.fromEntries(spans.flatMap((span, n) => span ? [[axes[n].follows, span]] : [])));
        return spans.some(Boolean);
    }

    /** @type {(point: Point) => void} */
    function open(point) {
        const details = readout.open?.(...point);
        if (details)
            openDetails(details);
    }

    function showCursor() {
        const middle = /** @type {Point} */ (axes.map((axis, n) => within(axis, steps[n].from + steps[n].step *
            (cellAt(steps[n], axis.from + 1e-9 * (axis.to - axis.from)) + 0.5))));
        const [x, y] = cursor = cursor ?? readout.stops?.[0] ?? middle, {left, top} = coverBox();
        plot.root.append(filled(marker, {cx: plot.x(x), cy: plot.y(y)}, []));
        showTip(readout.describe(x, y), left + plot.x(x) - plot.left, top + plot.y(y) - plot.top);
    }

    /** @type {(from: Point, axis: 0 | 1, sign: number, isLong: boolean) => Point} */
    function moved(from, axis, sign, isLong) {
        if (readout.stops)
            return nextStop(readout.stops, from, axis, sign);
        const {step} = steps[axis], {from: first, to: end} = axes[axis];
        const value = from[axis] + sign * step * (isLong ? Math.ceil((end - first) / step / 10) : 1);
        return axis ? [from[0], within(axes[1], value)] : [within(axes[0], value), from[1]];
    }

    /** @type {(event: KeyboardEvent, at: Point) => boolean} */
    function obey({key, shiftKey, ctrlKey}, at) {
        const arrow = ARROW_KEYS[key];
        if (arrow) {
            anchor = shiftKey ? anchor ?? at : null;
            cursor = moved(at, ...arrow, ctrlKey);
            showBrush(spansBetween(anchor ?? cursor, cursor, 0));
        } else if (key === "Enter") {
            if (!zoomToSpans(spansBetween(anchor ?? at, at, 0)))
                open(at);
        } else if ((key === "+" || key === "=") && !ctrlKey) {
            zoomToSpans(axes.map((axis, n) => axis.follows ? snapped(axis, steps[n], (axis.from + at[n]) / 2,
                                                                     within(axis, (at[n] + axis.to) / 2)) : null));
        } else if (key === "-" && !ctrlKey) {
            zoomBack();
        } else if (key === "Escape" && earlierZooms.length && !element.closest("dialog")) {
            resetZoom();
        } else {
            return false;
        }
        return true;
    }

    element.addEventListener("keydown", event => {
        if (!plot || event.altKey || event.metaKey)
            return;
        if (!cursor)
            showCursor();
        if (cursor && event.key === "End" && readout.describeRow) {
            event.preventDefault();
            showTip(readout.describeRow(cursor[1]), coverBox().right, coverBox().top + plot.y(cursor[1]) - plot.top);
        } else if (cursor && obey(event, cursor)) {
            event.preventDefault();
            if (document.activeElement === element)
                showCursor();
        }
    });
    element.addEventListener("focusin", event => {
        event.stopPropagation();
        if (plot && element.matches(":focus-visible"))
            showCursor();
    });
    element.addEventListener("blur", () => marker.remove());

    /** @type {(event: PointerEvent) => void} */
    function follow(event) {
        const isOnData = event.target instanceof Element && event.target.matches(".cover");
        const isDragging = element.hasPointerCapture(event.pointerId);
        if (!isOnData && !isDragging)
            return;
        event.stopPropagation();
        const point = pointOf(event);
        if (event.type === "pointerdown" && !event.button) {
            anchor = point;
            element.setPointerCapture(event.pointerId);
        } else if (isDragging && anchor) {
            showBrush(spansBetween(anchor, point, LEAST_DRAG));
        }
        const text = readout.describe(...point);
        element.classList.toggle("opens", !!readout.open && !!text);
        showTip(text, event.clientX, event.clientY);
    }
    element.addEventListener("pointerdown", follow);
    element.addEventListener("pointermove", follow);
    element.addEventListener("pointerup", event => {
        if (!anchor || !element.hasPointerCapture(event.pointerId))
            return;
        const point = pointOf(event);
        if (zoomToSpans(spansBetween(anchor, point, LEAST_DRAG)))
            showTip("");
        else
            open(point);
    });
    element.addEventListener("pointercancel", () => zoomToSpans([]));
    element.addEventListener("dblclick", () => axes.some(axis => axis.follows) && resetZoom());

    return (newPlot, newReadout) => {
        [plot, readout, axes, anchor] = [newPlot, newReadout, [newPlot.across, newPlot.up], null];
        steps = [stepsOf(plot.across, readout.columns, 200), stepsOf(plot.up, readout.rows, 1)];
        const kept = cursor;
        cursor = kept && !readout.stops ? [within(axes[0], kept[0]), within(axes[1], kept[1])] : null;
    };
}

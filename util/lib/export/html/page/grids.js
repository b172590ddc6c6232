/* Grids of amounts: unpacking them, and merging their cells for what a chart shows. */

/** @type {(base64: string, cells: number) => Promise<Float32Array>} */
async function unpackPlane(base64, cells) {
    const letters = atob(base64), packed = new Uint8Array(letters.length);
    for (let at = 0; at < packed.length; at++)
        packed[at] = letters.charCodeAt(at);
    const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
    const bytes = new Uint8Array(await new Response(stream).arrayBuffer()), bits = new Uint32Array(cells);
    const first = Math.ceil(cells / 8), count = (bytes.length - first) / 4;
    for (let cell = 0, at = first; cell < cells; cell++)
        if (bytes[cell >> 3] & 0x80 >> cell % 8)
            bits[cell] = bytes[at] << 24 | bytes[at + count] << 16 | bytes[at + 2 * count] << 8 | bytes[at++ + 3 * count];
    return new Float32Array(bits.buffer);
}

/** @type {(cells: Cells) => number} */
const endOf = cells => cells.from + cells.count * cells.step;

/** @type {(cells: Cells, value: number) => number} */
const cellAt = (cells, value) => Math.floor((value - cells.from) / cells.step);

/**
 * The part of a cell that lies within some bounds.
 * @type {(cells: Cells, index: number, bounds: Span) => Span}
 */
const cellSpan = ({from, step}, index, bounds) =>
    [Math.max(from + index * step, bounds[0]), Math.min(from + (index + 1) * step, bounds[1])];

/** @type {(span: Span) => number} */
const lengthOf = ([from, to]) => Math.max(0, to - from);

/** @type {(axis: Axis) => Span} */
const spanOf = ({from, to}) => [from, to];

/**
 * The cells along one axis that a chart shows: at most `most`, each made of `merged` of the grid's from `first` on.
 * `shares` has the part of each of those that is in sight. A grid holds nothing outside the page's `bounds`, so a cell
 * that only they cut counts in full.
 * @type {(cells: Cells, shown: Span, bounds: Span, most: number) => Cells & {first: number, merged: number, shares: number[]}}
 */
function visibleCells(cells, shown, bounds, most) {
    const slack = 1e-6 * Math.min(cells.step, lengthOf(shown));
    const first = Math.max(0, cellAt(cells, shown[0] + slack));
    const count = Math.max(0, Math.min(cells.count, cellAt(cells, shown[1] - slack) + 1) - first);
    const merged = 2 ** Math.max(0, Math.ceil(Math.log2(lengthOf(shown) / cells.step / most)));
    const shares = Array.from({length: count}, (_, index) =>
        Math.min(1, lengthOf(cellSpan(cells, first + index, shown)) / lengthOf(cellSpan(cells, first + index, bounds)) || 0));
    return {from: cells.from + first * cells.step, step: merged * cells.step, count: Math.ceil(count / merged), first,
            merged, shares: shares.map(share => share > 1 - 1e-6 ? 1 : share)};
}

/** @typedef {{x: Cells, y: Cells, planes: Float64Array[], isExact: boolean}} GridView It is exact if it cuts no cell. */

/**
 * What a grid holds within the shown spans, in at most so many columns and rows. Each pair is across and then up.
 * @type {(grid: Grid, shown: Span[], bounds: Span[], most: number[]) => GridView}
 */
function viewOf(grid, shown, bounds, most) {
    const [x, y] = [grid.x, grid.y].map((cells, axis) => visibleCells(cells, shown[axis], bounds[axis], most[axis]));
    const shift = Math.log2(x.merged), {shares} = x;
    const planes = grid.planes.map(plane => {
        const sums = new Float64Array(x.count * y.count);
        for (let row = 0; row < y.shares.length; row++) {
            const from = (y.first + row) * grid.x.count + x.first, to = Math.floor(row / y.merged) * x.count;
            for (let column = 0, share = y.shares[row]; column < shares.length; column++)
                sums[to + (column >> shift)] += plane[from + column] * shares[column] * share;
        }
        return sums;
    });
    return {x, y, planes, isExact: [...x.shares, ...y.shares].every(share => share === 1)};
}

/**
 * The amounts of the cell at a point; zeros outside the view.
 * @type {(view: GridView, across: number, up: number) => number[]}
 */
function amountsAt({x, y, planes}, across, up) {
    const column = cellAt(x, across), row = cellAt(y, up);
    return planes.map(plane => column >= 0 && column < x.count && plane[row * x.count + column] || 0);
}

/**
 * For each column, or for each row, the sum in each plane.
 * @type {(view: GridView, byRow: boolean) => number[][]}
 */
function lineSums({x, y, planes}, byRow) {
    const sums = Array.from({length: byRow ? y.count : x.count}, () => planes.map(() => 0));
    planes.forEach((plane, which) => {
        for (let row = 0; row < y.count; row++)
            for (let column = 0; column < x.count; column++)
                sums[byRow ? row : column][which] += plane[row * x.count + column];
    });
    return sums;
}

/** @type {(values: ArrayLike<number>) => number} */
function sumOf(values) {
    let sum = 0;
    for (let index = 0; index < values.length; index++)
        sum += values[index];
    return sum;
}

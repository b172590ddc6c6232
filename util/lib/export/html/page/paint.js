/* Painting a grid's cells, and stacked bars. */

/* In order of lightness, so that it shows without any sense of hue, and unlike the colours of reads and writes. */
const LIGHT_RAMP = [[226, 238, 150], [150, 206, 130], [62, 160, 105], [14, 102, 76], [4, 42, 40]];
const DARK_RAMP = [[30, 72, 70], [26, 118, 90], [70, 168, 110], [160, 212, 130], [244, 248, 170]];
const RAMP_DECADES = 6;

/** @typedef {number[]} Pixel Red, green, blue and opacity, each from 0 to 255. */

/**
 * A canvas cannot use the style's variables.
 * @type {(colour: string) => Pixel}
 */
function pixelOf(colour) {
    const hex = getComputedStyle(document.documentElement).getPropertyValue(colour.slice(4, -1)).trim() || colour;
    return [...[1, 3, 5].map(at => parseInt(hex.slice(at, at + 2), 16)), 255];
}

/**
 * Colours the values on a logarithmic scale.
 * @type {(values: Float64Array, write: (value: number) => string, where?: string) => {colourOf: (cell: number) => Pixel | null, key: Child[]}}
 */
function colourScale(values, write, where = "in a cell") {
    const ramp = DARK_SCHEME.matches ? DARK_RAMP : LIGHT_RAMP, levels = 64;
    let most = 0, smallest = Infinity;
    for (let cell = 0; cell < values.length; cell++) {
        most = Math.max(most, values[cell]);
        smallest = Math.min(smallest, values[cell] || Infinity);
    }
    const least = Math.min(Math.max(smallest, most / 10 ** RAMP_DECADES), most / 10), scale = levels / Math.log(most / least);
    const colours = Array.from({length: levels + 1}, (_, level) => {
        const place = level / levels * (ramp.length - 1), stop = Math.min(Math.floor(place), ramp.length - 2);
        return [...ramp[stop].map((value, part) => value + (ramp[stop + 1][part] - value) * (place - stop)), 255];
    });
    const gradient = `background: linear-gradient(to right, ${ramp.map(stop => `rgb(${stop})`)})`;
    return {colourOf: cell => values[cell] ? colours[Math.max(0, Math.round(Math.log(values[cell] / least) * scale))] : null,
            key: !most ? [note("Nothing moved here.")] : [
                html("span", {}, `${smallest < least ? "≤ " : ""}${write(least)}`, html("i", {class: "ramp", style: gradient}),
                     write(most)),
                html("span", {class: "note"}, `${where}, on a logarithmic scale; blank is none`)]};
}

/**
 * Paints the cells behind a plot's axes.
 * @type {(plot: Plot, view: GridView, colourOf: (cell: number) => Pixel | null) => void}
 */
function paint(plot, {x, y}, colourOf) {
    if (!x.count || !y.count)
        return;
    const image = new ImageData(x.count, y.count), {data} = image;
    for (let row = 0, cell = 0; row < y.count; row++) {
        for (let column = 0, at = 4 * (y.count - 1 - row) * x.count; column < x.count; column++, cell++, at += 4) {
            const colour = colourOf(cell);
            for (let part = 0; colour && part < 4; part++)
                data[at + part] = colour[part];
        }
    }
    const width = lengthOf(spanOf(plot.across)) / 100, height = lengthOf(spanOf(plot.up)) / 100;
    const canvas = filled(document.createElement("canvas"), {width: x.count, height: y.count, style:
        `left: ${(x.from - plot.across.from) / width}%; width: ${x.count * x.step / width}%; ` +
        `bottom: ${(y.from - plot.up.from) / height}%; height: ${y.count * y.step / height}%`}, []);
    canvas.getContext("2d")?.putImageData(image, 0, 0);
    plot.backdrop.append(canvas);
}

/**
 * The most columns and rows that a plot has pixels for.
 * @type {(plot: Plot) => number[]}
 */
const cellLimits = ({left, right, top, bottom}) => [right - left, bottom - top];

/**
 * Bars whose parts lie on each other, as one path for each part.
 * @type {(bars: Amount[][], boxOf: (bar: number, low: number, high: number) => Attributes, colours?: string[]) => SVGElement}
 */
function stackedBars(bars, boxOf, colours = PARTS.map(([colour]) => colour)) {
    const paths = colours.map(() => "");
    bars.forEach((parts, bar) => {
        let done = 0;
        parts.forEach((amount, part) => {
            if (!amount)
                return;
            const {x, y, width, height} = boxOf(bar, done, done += amount);
            paths[part] += `M${x} ${y}h${width}v${height}h${-width}z`;
        });
    });
    return svg("g", {"shape-rendering": "crispEdges"},
               ...paths.map((d, part) => !!d && svg("path", {d, style: `fill: ${colours[part]}`})));
}

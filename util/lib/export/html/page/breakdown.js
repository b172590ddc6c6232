/* The parts that the details of files, datasets and call sites share: layers, sizes and ranks. */

/** @type {(value: number) => Amount} */
const amountOf = value => value < 0 ? null : value;

/** @type {(ranks: RankBars, showsTime: boolean, colour: string) => HTMLElement} */
function rankBarsChart({step = 1, bars = []}, showsTime, colour) {
    const from = bars[0][0], to = bars[bars.length - 1][0] + step;
    const heights = bars.map(([, seconds, read, written]) => showsTime ? [seconds] : [read, written]);
    return chart({
        name: "By rank", across: {title: TERMS.rank, from, to, isCells: true}, height: 110,
        up: {title: showsTime ? "Time" : "Bytes", from: 0, to: greatest(heights.map(sumOf)) || 1,
             units: showsTime ? TIME_UNITS : BYTE_UNITS},
        draw: plot => {
            plot.area.append(stackedBars(heights, (bar, low, high) =>
                plot.box(bars[bar][0] + 0.08 * step, bars[bar][0] + 0.92 * step, low, high), showsTime ? [colour] : undefined));
            return {columns: {from, step, count: (to - from) / step}, describe: x => {
                const first = Math.floor(x / step) * step,
                    [, seconds, ...bytes] = bars.find(([rank]) => rank === first) ?? [0, 0, 0, 0];
                return tipText(rangeText(TERMS.rank, first, first + step - 1), `Time: ${secondsText(seconds)}`,
                               ...colour === COLOURS.mpi ? [bytesText(sumOf(bytes))] : sidesLines(bytes));
            }};
        }});
}

/** @type {(ranks: RankBars, colour?: string) => Child} */
function ranksBreakdown(ranks, colour = COLOURS.cpuWait) {
    const {step = 1, bars = [], slowest} = ranks, hasBytes = colour !== COLOURS.mpi && bars.some(bar => bar[2] || bar[3]);
    const noun = TERMS.rank.toLowerCase();
    return titled(TERMS.ranks,
        slowest && html("p", {}, "The log keeps only the sum over all ranks for this.", slowest[0] >= 0 &&
                        ` The slowest was rank ${countText(slowest[0])}, with ${secondsText(slowest[1])}.`) || null,
        bars.length === 1 && html("p", {}, step > 1 ? `Among ${rangeText(noun, bars[0][0], bars[0][0] + step - 1)}.`
                                                    : `${slowest ? "Also" : "Only"} ${noun} ${countText(bars[0][0])}.`),
        bars.length > 1 && (hasBytes ? switchable([["Time", "Bytes"]], ([choice]) => [rankBarsChart(ranks, !choice, colour)])
                                     : rankBarsChart(ranks, true, colour)),
        bars.length > 1 && step > 1 && note(`A bar is the sum of ${counted(step, noun)}.`));
}

/** @type {(layer: Layer) => Child[]} */
function layerBreakdown(layer) {
    const sizes = [1, 2].map(side => SIZE_EDGES.map((_, bin) => layer.sizes.find(([number]) => number === bin)?.[side] ?? 0));
    return [layer.sizes.length > 0 && titled("Sizes", ...sizesChart(sizes)), ranksBreakdown(layer)];
}

/** @type {(layers: Layer[]) => Child[]} */
function layersBreakdown(layers) {
    /** @type {(index: number) => (layer: Layer) => Amount} */
    const total = index => layer => amountOf(layer.totals[index]);
    const byBytes = [...layers].sort((a, b) => Number(b.sizes.length > 0) - Number(a.sizes.length > 0));
    return !layers.length ? [] : [titled("Layers", table(layers, [
        ["Interface", layer => layer.name],
        ["Reads", total(0), countText], ["Read", total(2), bytesText], ["Reading", total(4), secondsText],
        ["Writes", total(1), countText], ["Written", total(3), bytesText], ["Writing", total(5), secondsText],
        ["Metadata calls", total(7), countText], ["Metadata", total(6), secondsText],
    ], {isPlain: true}), note(`Times are summed over ${TERMS.allRanks}.` +
        (layers.length > 1 ? " A layer includes those that it calls." : ""))),
    ...layers.length > 1 ? [switchable([byBytes.map(({name}) => name)], ([choice]) => layerBreakdown(byBytes[choice]))]
        : layerBreakdown(layers[0])];
}

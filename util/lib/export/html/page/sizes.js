/* The interfaces, and their calls by size. */

const SIZE_EDGES = ["0", "100 B", "1 KiB", "10 KiB", "100 KiB", "1 MiB", "4 MiB", "10 MiB", "100 MiB", "1 GiB"];

/**
 * Two kinds of calls side by side.
 * @type {(sizes: Amount[][], names?: string[], colours?: string[]) => Child[]}
 */
function sizesChart(sizes, names = ["Reads", "Writes"], colours = [COLOURS.read, COLOURS.write]) {
    const labels = SIZE_EDGES.map((edge, bin) => SIZE_EDGES[bin + 1] ? `≤${SIZE_EDGES[bin + 1]}` : `>${edge}`);
    const highest = greatest(sizes.flat().map(calls => calls ?? 0));
    return [legend(names.map((name, side) => [colours[side], name])), chart({
        name: "Calls by size", across: labelAxis(labels, "Bytes in a call"), height: 140,
        up: {title: "Calls", from: 0, to: 1.14 * highest, units: COUNT_UNITS, isWhole: true},
        draw: plot => {
            sizes.forEach((bins, side) => bins.forEach((calls, bin) => {
                const from = bin + 0.08 + 0.43 * side, height = Math.max(calls ?? 0, highest / 100);
                if (calls)
                    plot.area.append(svg("rect", {...plot.box(from, from + 0.41, 0, height), style: `fill: ${colours[side]}`}));
                if (calls && plot.width > 640)
                    plot.root.append(label(plot.x(from + 0.2), plot.y(height) - 4, "middle",
                                           calls.toLocaleString("en-US", {notation: "compact"})));
            }));
            return {describe: x => {
                const bin = Math.floor(x), upper = SIZE_EDGES[bin + 1];
                return tipText([bin && `Above ${SIZE_EDGES[bin]}`,
                                upper && `${bin ? "up" : "Up"} to ${upper}`].filter(Boolean).join(", "),
                               ...names.map((name, side) => `${name}: ${countText(sizes[side][bin])}`));
            }};
        }})];
}

/** @type {(report: Report) => Child[] | null} */
function sizesView({interfaces, sizes}) {
    /** @type {(name: string) => number} */
    const bytes = name => knownSum([interfaces[name].bytes_read, interfaces[name].bytes_written]) ?? 0;
    const names = Object.keys(interfaces);
    const sized = names.filter(name => sizes[name].flat().some(Boolean)).sort((a, b) => bytes(b) - bytes(a));
    const others = names.filter(name => !sized.includes(name) && (interfaces[name].reads || interfaces[name].writes));
    return !sized.length ? null : [
        switchable([sized.map(name => name === "STDIO" ? "STDIO, as traced" : name)], ([choice]) => sizesChart(sizes[sized[choice]])),
        others.length > 0 && note(`Sizes are ${NOT_RECORDED} for ${others.join(", ")}.`)];
}

/** @type {(report: Report) => Child[] | null} */
function interfacesView({interfaces}) {
    const uses = Object.entries(interfaces).map(([name, use]) => ({name, ...use}));
    return !uses.length ? null : [table(uses, [
        ["Interface", use => use.name],
        ["Files", use => use.files, countText],
        ["Read", use => use.bytes_read, bytesText],
        ["Reads", use => use.reads, countText],
        ["Written", use => use.bytes_written, bytesText],
        ["Writes", use => use.writes, countText],
        ["Metadata calls", use => use.metadata_calls, countText],
        [TERMS.slowest, use => use.seconds, secondsText],
        ["Rate", use => ratio(knownSum([use.bytes_read, use.bytes_written]), use.seconds), rateText],
    ]), uses.length > 1 && note("A call may pass through several interfaces, so the rows do not add up.")];
}

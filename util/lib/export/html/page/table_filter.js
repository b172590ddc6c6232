/* A table's search box, and its filter on a column of numbers. */

/**
 * What a unit multiplies by, in a column that is written this way. Each is in lower case.
 * @type {(write: Column<never>[2]) => Record<string, number>}
 */
function unitsOfColumn(write) {
    if (write === secondsText)
        return {ns: 1e-9, us: 1e-6, "µs": 1e-6, ms: 1e-3, s: 1, min: 60, h: 3600};
    if (write === percentText)
        return {"": 0.01, "%": 0.01};
    if (write !== bytesText && write !== rateText)
        return {k: 1e3, m: 1e6};
    return Object.fromEntries([["b", 1], ...[..."kmgtp"].flatMap((letter, power) =>
        [[letter, 1024 ** (power + 1)], [`${letter}ib`, 1024 ** (power + 1)], [`${letter}b`, 1000 ** (power + 1)]])]);
}

/**
 * Reads a condition such as "> 10 MiB". A bare amount is a lower limit. null if the text is no condition.
 * @type {(text: string, write: Column<never>[2]) => ((value: number) => boolean) | null}
 */
function readCondition(text, write) {
    const [, relation = ">=", amount = ""] = /^(<=|>=|<|>|=)?\s*(.*)$/.exec(text.replace("≥", ">=").replace("≤", "<=")) ?? [];
    const [, digits, unit] = /^([\d,]*\.?\d+(?:e-?\d+)?)\s*(.*?)(?:\/s)?$/.exec(amount.toLowerCase()) ?? [];
    const limit = write === dateText ? Date.parse(/\d:\d/.test(amount) ? `${amount.replace(/ *UTC/, "")}Z` : amount) / 1000
        : Number(digits?.replace(/,/g, "")) * (unitsOfColumn(write)[unit] ?? (unit ? NaN : 1));
    return isNaN(limit) ? null : value => relation.includes(value < limit ? "<" : value > limit ? ">" : "=");
}

/**
 * A text matches if it holds every word, in any letter case. In a word, a star stands for anything.
 * @type {(query: string) => (text: string) => boolean}
 */
function searchFor(query) {
    const words = query.toLowerCase().split(/\s+/).map(word => word.split("*"));
    return text => {
        const lower = text.toLowerCase();
        return words.every(parts => {
            let at = 0;
            return parts.every(part => (at = lower.indexOf(part, at)) >= 0 && (at += part.length) >= 0);
        });
    };
}

/**
 * The controls. They call `apply` with a test of rows, or with null once they ask for nothing.
 * @type {<Row>(columns: Column<Row>[], firstChoice: string | undefined, apply: (test: ((row: Row) => boolean) | null) => void) => Child[]}
 */
function rowFilter(columns, firstChoice, apply) {
    const numeric = columns.filter(([, , write]) => write && write !== String);
    const texts = columns.filter(column => !numeric.includes(column) || column[2] === dateText);
    const search = filled(document.createElement("input"), {type: "search", placeholder: "Search", "aria-label": "Search"}, []);
    const choice = filled(document.createElement("select"), {"aria-label": "Column to filter"},
                          numeric.map(([title]) => html("option", title === firstChoice ? {selected: ""} : {}, title)));
    const bound = filled(document.createElement("input"), {type: "search", class: "bound", "aria-label": "Condition"}, []);
    const suggest = () => {
        const write = numeric[choice.selectedIndex]?.[2];
        bound.placeholder = write === dateText ? "> 2024-05-31"
            : `> ${write?.(write === bytesText || write === rateText ? 2 ** 20 : write === countText ? 100 : 0.1)}`;
    };
    const update = () => {
        const [, valueOf, write] = numeric[choice.selectedIndex] ?? [], query = search.value.trim(), found = searchFor(query);
        const holds = bound.value.trim() ? readCondition(bound.value.trim(), write) : null;
        bound.setAttribute("aria-invalid", String(!!bound.value.trim() && !holds));
        suggest();
        apply(!query && !holds ? null : row => {
            const value = holds && valueOf(row);
            return (!holds || (typeof value === "number" && holds(value))) && (!query || found(texts.map(([, of, as]) => {
                const cell = of(row);
                return as && typeof cell === "number" ? as(cell) : cell;
            }).join("\n")));
        });
    };
    for (const [control, kind] of /** @type {const} */ ([[search, "input"], [bound, "input"], [choice, "change"]]))
        control.addEventListener(kind, update);
    suggest();
    return [search, numeric.length > 0 && html("span", {class: "filter"}, html("span", {class: "note"}, "Filter"), choice, bound)];
}

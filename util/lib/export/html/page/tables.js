/* Sortable tables. */

const FIRST_ROWS = 10;

/**
 * A heading, a row's value, and how to write it. A column without the last holds text.
 * @template Row
 * @typedef {[string, (row: Row) => Amount | string, ((value: Amount) => string)?]} Column
 */

/**
 * What is not recorded comes last either way.
 * @type {(a: Amount | string, b: Amount | string, sign: number) => number}
 */
function compareCells(a, b, sign) {
    if (a === null || b === null)
        return Number(a === null) - Number(b === null);
    return sign * (typeof a === "number" && typeof b === "number" ? a - b
        : String(a).localeCompare(String(b), "en", {numeric: true}));
}

/** @type {(value: Amount | string, write?: (value: Amount) => string) => HTMLElement} */
function tableCell(value, write) {
    const classes = `${write ? "" : "name"} ${value === null ? "absent" : String(value).length > 24 ? "long" : ""}`;
    if (typeof value !== "number" || !write)
        return html("td", {class: classes}, String(value ?? NOT_RECORDED));
    return html("td", write === bytesText ? {"data-tip": counted(value, "byte")} : {}, write(value));
}

/** @type {<Row>(rows: Row[], columns: (Column<Row> | false)[], sortedBy?: string) => HTMLElement} */
function table(rows, wanted, sortedBy = "") {
    const columns = wanted.flatMap(column => column ? [column] : []);
    const lines = rows.map(row => columns.map(([, valueOf]) => valueOf(row)));
    const body = html("tbody"), more = html("button", {class: "more"}, `Show all ${counted(rows.length, "row")}`);
    const heads = columns.map(([title, , write]) =>
        html("th", {scope: "col", class: write ? "" : "name"}, html("button", {}, title)));
    const show = () => body.replaceChildren(...lines.slice(0, more.hidden ? undefined : FIRST_ROWS).map(line =>
        html("tr", {}, ...line.map((value, index) => tableCell(value, columns[index][2])))));
    heads.forEach((head, index) => head.addEventListener("click", () => {
        const before = head.getAttribute("aria-sort"), rises = before ? before === "descending" : !columns[index][2];
        heads.forEach(other => other.removeAttribute("aria-sort"));
        head.setAttribute("aria-sort", rises ? "ascending" : "descending");
        lines.sort((a, b) => compareCells(a[index], b[index], rises ? 1 : -1));
        show();
    }));
    more.hidden = rows.length <= FIRST_ROWS + 2;
    more.addEventListener("click", () => {
        more.hidden = true;
        show();
    });
    show();
    heads[columns.findIndex(([title]) => title === sortedBy)]?.click();
    return html("div", {class: "scroll"}, html("table", {}, html("thead", {}, html("tr", {}, ...heads)), body), more);
}

/** @type {(report: Report, kind: number, noun: string, sides: string[]) => Child[] | null} */
function itemsView(report, kind, noun, sides) {
    const items = [report.files, report.sites, report.regions][kind], slowest = "Time, slowest rank";
    if (!items.length)
        return null;
    return [table(items, [
        [noun[0].toUpperCase() + noun.slice(1), item => item.name],
        items.some(item => item.place) && ["Called from", item => item.place ?? null],
        report.component_count > 1 && ["Component", item => item.component],
        [slowest, item => item.seconds, secondsText],
        ["Time, all ranks", item => item.total_seconds, secondsText],
        [sides[0], item => item.bytes_read ?? item.bytes_received ?? null, bytesText],
        [sides[1], item => item.bytes_written ?? item.bytes_sent ?? null, bytesText],
        ["Calls", item => item.calls, countText],
        ["Ranks", item => item.ranks, countText],
    ], slowest), noun === "region" && note("A region's time leaves out the regions inside it."),
    items.length < report.itemCounts[kind] &&
        note(`Of ${counted(report.itemCounts[kind], noun)}, the table holds the leaders by time, bytes and calls.`)];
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
        ["Time, slowest rank", use => use.seconds, secondsText],
        ["Rate", use => ratio(knownSum([use.bytes_read, use.bytes_written]), use.seconds), rateText],
    ]), uses.length > 1 && note("A call may pass through several interfaces, so the rows do not add up.")];
}

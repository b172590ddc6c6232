/* The details of a file, a folder and a group of files. */

/** @type {(report: Report, pattern: string, reason: string) => HTMLElement} */
const pathCommand = (report, pattern, reason) => html("div", {class: "callout"},
    html("p", {}, `${reason} This makes a page that has them:`), pageCommand(report, ["--path", pattern]));

/** @type {(totals: Amount[]) => [string, string][]} */
const totalsFacts = ([seconds, calls, metadata, read, written]) => [
    [TERMS.summed, secondsText(seconds)], ["Read", bytesText(read)], ["Written", bytesText(written)],
    ["Calls", `${countText(calls)} reads and writes, ${countText(metadata)} others`]];

/** @type {(report: Report, node: FileNode) => Details} */
function fileDetails(report, {path, totals, file}) {
    const {seconds = null, ranks = null, component = "", id, layers} = file ?? {};
    /** @type {<T extends {name: string, component: string}>(list: T[]) => T | undefined} */
    const own = list => list.find(entry => entry.name === path && entry.component === component);
    const lock = own(report.locks), mapping = own(report.mapped_files), uses = report.siteUses.filter(use => use[5] === id);
    const variables = report.variables.filter((variable, number) => variable.component === component &&
        (variable.file === path || uses.some(use => use[1] === number)));
    const rate = ratio(knownSum(totals.slice(3)), seconds), plots = report.offsets.filter(map => map.file === path);
    return {kind: "File", title: path, content: [
        definitions([report.component_count > 1 && ["Component", component], ...totalsFacts(totals),
            [TERMS.slowest, secondsText(seconds)], !!rate && ["Rate in that time", rateText(rate)], [TERMS.ranks, countText(ranks)],
            !!lock && ["Locks", `${counted(lock.calls, "call")}, ${secondsText(lock.total_seconds)}`],
            !!mapping && ["Mapped into memory", `${bytesText(mapping.bytes_mapped)}, which the bytes above leave out`]]),
        findingsAbout(report, component, evidence => evidence.type === "file" ? evidence.id === id
            : evidence.type === "file_group" && matchesPattern(evidence.name, path)),
        ...layers ? layersBreakdown(layers)
            : [pathCommand(report, literalPattern(path), "This page had no room for the file's layers, sizes and ranks.")],
        variables.length > 0 && titled("Datasets and variables", variablesTable(report, variables, true)),
        siteUsesTable(report, component, uses),
        plots.length > 0 && titled("Offset against time",
            switchable([plots.map(map => map.interface)], ([choice]) => offsetChart(report, plots[choice])))]};
}

/**
 * In the pattern of a group, a star stands for anything.
 * @type {(pattern: string, path: string) => boolean}
 */
function matchesPattern(pattern, path) {
    const [head, ...parts] = pattern.split("*"), tail = parts.pop();
    let at = head.length;
    return tail === undefined ? path === head : path.startsWith(head) && path.endsWith(tail) &&
        parts.every(part => (at = path.indexOf(part, at)) >= 0 && (at += part.length) >= 0) && at <= path.length - tail.length;
}

/** @type {(report: Report, nodes: FileNode[]) => Child} */
function sitesOfFiles(report, nodes) {
    const ids = new Set(nodes.map(({file}) => file?.id));
    return siteUsesTable(report, null, report.siteUses.filter(use => ids.has(use[5])));
}

/** @type {(report: Report, node: FileNode) => Details} */
function folderDetails(report, node) {
    const path = node.isRest ? node.path.slice(0, node.path.lastIndexOf("… (")) : node.path;
    const files = node.isRest ? [] : report.tree.files.filter(file => file.path.startsWith(path));
    return {kind: node.isRest ? "Files that are not listed" : "Folder", title: node.path, content: [
        definitions([["Files", countText(node.files)], ...totalsFacts(node.totals)]),
        files.length < node.files && pathCommand(report, `${literalPattern(path)}*`,
            `This page had no room to name ${counted(node.files - files.length, "file")} here.`),
        findingsAbout(report, null, evidence => !node.isRest && evidence.name.startsWith(path)),
        files.length > 0 && titled("Files", filesTable(report, files, {isPlain: true})), sitesOfFiles(report, files)]};
}

/** @type {(report: Report, pattern: string, component: string) => Details} */
function groupDetails(report, pattern, component) {
    const group = report.file_groups.find(group => group.name === pattern && group.component === component);
    const files = report.tree.files.filter(({path, file}) => file?.component === component && matchesPattern(pattern, path));
    return {kind: "Group of files", title: pattern, content: [
        !!group && definitions([["Files", countText(group.files)],
            ...totalsFacts([group.total_seconds, group.calls, group.metadata_calls, group.bytes_read, group.bytes_written]),
            [TERMS.slowest, secondsText(group.seconds)], [TERMS.ranks, countText(group.ranks)]]),
        findingsAbout(report, component, evidence => evidence.type === "file_group" && evidence.name === pattern),
        files.length > 0 && titled("Files", filesTable(report, files, {isPlain: true})), sitesOfFiles(report, files),
        files.length < (group?.files ?? 1) && pathCommand(report, pattern.split("*").map(literalPattern).join("*"),
                                                          "This page had no room to name all of these files.")]};
}

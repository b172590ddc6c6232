/* HDF5's datasets, and the variables of PnetCDF, netCDF and ADIOS2. */

/** @type {(variable: Variable) => string} */
const variableFiles = ({file, files}) => files > 1 ? `${file ?? "a file"} and ${countText(files - 1)} more` : file ?? "";

/** @type {(report: Report, variable: Variable) => Details} */
function variableDetails(report, variable) {
    const {name, component, total_seconds: total, storage_seconds: storage, fill_bytes, chunk_bytes, filters} = variable;
    const number = report.variables.indexOf(variable), about = variable.storage_is_estimate ? "about " : "";
    const file = report.tree.files.find(node => node.path === variable.file && node.file?.component === component);
    /** @type {(seconds: Amount) => string} */
    const part = seconds => `${about}${secondsText(seconds)} (${percentText(ratio(seconds, total))})`;
    const files = html("code", {}, variableFiles(variable));
    return {kind: variable.interface === "HDF5" ? "Dataset" : "Variable", title: name, content: [
        definitions([report.component_count > 1 && ["Component", component],
            !!variable.file && ["In", file ? detailsLink(() => fileDetails(report, file), files) : files],
            [TERMS.slowest, secondsText(variable.seconds)], [TERMS.summed, secondsText(total)],
            storage !== null && !!total && [`Inside ${variable.interface}`, part(variable.library_seconds)],
            storage !== null && !!total && ["In MPI and system calls", part(storage)],
            ["Read", `${bytesText(variable.bytes_read)} in ${counted(variable.reads, "call")}`],
            ["Written", `${bytesText(variable.bytes_written)} in ${counted(variable.writes, "call")}`],
            !!fill_bytes && ["Prefill", `${bytesText(fill_bytes)}, ${secondsText(variable.fill_seconds)}`],
            !!chunk_bytes && ["Chunks", bytesText(chunk_bytes) + (filters ? `, through ${counted(filters, "filter")}` : "")],
            [TERMS.ranks, countText(variable.ranks)]]),
        findingsAbout(report, component, evidence => evidence.type === "dataset" && evidence.name === name),
        ...layersBreakdown(report.variableLayers[number] ?? []),
        siteUsesTable(report, component, report.siteUses.filter(use => use[1] === number))]};
}

/** @type {(report: Report, variables: Variable[], isPlain: boolean) => HTMLElement} */
const variablesTable = (report, variables, isPlain) => table(variables, [
    ["Name", variable => variable.name],
    !isPlain && ["In", variableFiles],
    !isPlain && report.component_count > 1 && ["Component", variable => variable.component],
    ["Library", variable => variable.interface],
    [TERMS.slowest, variable => variable.seconds, secondsText],
    ["Inside the library", variable => ratio(variable.library_seconds, variable.total_seconds), percentText],
    ["Read", variable => variable.bytes_read, bytesText],
    ["Written", variable => variable.bytes_written, bytesText],
    variables.some(variable => variable.fill_bytes) && ["Prefill", variable => variable.fill_bytes, bytesText],
    ["Calls", variable => knownSum([variable.reads, variable.writes]), countText],
], {sortedBy: TERMS.slowest, isPlain, open: variable => variableDetails(report, variable)});

/** @type {(report: Report) => Child[] | null} */
const variablesView = report => !report.variables.length ? null : [variablesTable(report, report.variables, false),
    report.variables.some(variable => variable.storage_is_estimate) &&
        note("The time inside the library is estimated from the times of the whole file."),
    shortfallNote(report.variables.length, report.variable_count, "name")];

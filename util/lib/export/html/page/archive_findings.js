/* What an archive's findings cost, and which of its comparable runs got slower. */

const FINDING_CARDS = 3;

/** @type {(finding: FindingCost) => string} */
const findingCostTitle = ({title, kind, program}) => `${title ?? kind} in ${program ?? "an unknown program"}`;

/** @type {(log: string | null | undefined) => Child} */
const jobPageCommand = log => !!log && commandLine(`lekha-report --html job.html ${inputWord(log)}`);

/** @type {(archive: Archive, finding: FindingCost) => Details} */
const findingCostDetails = (archive, finding) => ({kind: "Finding", title: findingCostTitle(finding), content: [
    definitions([["Jobs", countText(finding.jobs)], ["Node hours to save", hoursText(finding.node_hours)],
                 ["Remedy", finding.remedy]]),
    titled("In the job that it costs most", definitions([
        ["Evidence", finding.text], ["At stake", `${secondsText(finding.seconds)}, ${percentText(finding.share)} of the run`],
        ["Culprit", finding.culprit && html("code", {}, finding.culprit)],
        ["Call site", finding.site && html("code", {}, finding.site)]]),
        jobPageCommand(finding.log)),
    titled("A closer page", finding.program !== null && closerArchiveCommand(archive, optionOfGroup(BY_PROGRAM, finding)))]});

/** @type {(archive: Archive, finding: FindingCost) => HTMLElement} */
const findingCostCard = (archive, finding) => html("div", {class: "finding"},
    html("div", {class: "stake"}, html("b", {}, hoursText(finding.node_hours)), note(`node hours in ${counted(finding.jobs, "job")}`)),
    html("div", {}, html("h3", {}, detailsLink(() => findingCostDetails(archive, finding), findingCostTitle(finding))),
         html("p", {}, finding.jobs > 1 && html("b", {}, "In the costliest job: "), finding.text),
         html("p", {}, html("b", {}, "Remedy: "), finding.remedy)));

/** @type {(archive: Archive, findings: FindingCost[], isPlain?: boolean) => HTMLElement} */
const findingCostTable = (archive, findings, isPlain = false) => table(findings, [
    ["Finding", finding => finding.title ?? finding.kind],
    !isPlain && ["Program", finding => finding.program],
    ["Call site or culprit", finding => finding.site ?? finding.culprit ?? ""],
    ["Jobs", finding => finding.jobs, countText],
    ["Node hours to save", finding => finding.node_hours, hoursText],
], {isPlain, sortedBy: "Node hours to save", open: finding => findingCostDetails(archive, finding)});

/** @type {(shown: number, all: number, noun: string, option: string) => Child} */
const costliestNote = (shown, all, noun, option) => shown < all &&
    note(`These are the ${countText(shown)} costliest of ${counted(all, noun)}; lekha-report ${option} --top all has them all.`);

/** @type {(archive: Archive) => Child[]} */
function findingCostsView(archive) {
    const {findings, finding_count} = archive;
    return !findings.length ? [html("p", {}, "None: no job has enough of its run time at stake.")] : [
        note("Each kind of finding in each program, by the node hours that its remedy should save."),
        ...findings.slice(0, FINDING_CARDS).map(finding => findingCostCard(archive, finding)),
        findings.length > FINDING_CARDS && findingCostTable(archive, findings),
        costliestNote(findings.length, finding_count, "finding", "--findings")];
}

/** @type {(archive: Archive, like: Slowdown) => Details} */
const slowdownDetails = (archive, like) => ({kind: "Slowdown", title: groupName(BY_PROGRAM, like), content: [
    definitions([["User", groupName(BY_USER, like)], ["Ranks", countText(like.ranks)], ["Slower since", dateText(like.since)],
                 ["Node hours lost", hoursText(like.node_hours)]]),
    titled("The median run", table([like.before, like.after], [
        ["When", side => side === like.before ? "Before" : "Since"], ["Runs", side => side.runs, countText],
        ["Run time", side => side.seconds, secondsText], ["I/O", side => side.io_seconds, secondsText],
        ["MPI", side => side.mpi_seconds, secondsText], ["Read", side => side.bytes_read, bytesText],
        ["Written", side => side.bytes_written, bytesText]], {isPlain: true})),
    titled("A closer page", archiveCommand(archive, "--html closer.html",
                                           [...optionOfGroup(BY_USER, like), ...optionOfGroup(BY_PROGRAM, like)]))]});

/** @type {(archive: Archive, slower: Slowdown[], isPlain?: boolean) => HTMLElement} */
const slowdownTable = (archive, slower, isPlain = false) => table(slower, [
    ["Program", like => like.program], ["User", like => like.user],
    ["Since", like => like.since > 0 && like.since < 1e11 ? dayText(like.since) : null],
    ["Ranks", like => like.ranks, countText],
    ["Median before", like => like.before.seconds, secondsText],
    ["Median since", like => like.after.seconds, secondsText],
    ["Rise", like => (ratio(like.after.seconds, like.before.seconds) ?? 1) - 1, percentText],
    !isPlain && ["I/O before", like => like.before.io_seconds, secondsText],
    !isPlain && ["I/O since", like => like.after.io_seconds, secondsText],
    ["Node hours lost", like => like.node_hours, hoursText],
], {isPlain, sortedBy: "Node hours lost", open: like => slowdownDetails(archive, like)});

/** @type {(archive: Archive) => Child[]} */
const slowdownsView = archive => [
    archive.slower.length ? slowdownTable(archive, archive.slower) : html("p", {}, "None."),
    note("Runs are comparable if they have the same user, program and number of ranks, and move about as many bytes."),
    costliestNote(archive.slower.length, archive.slower_count, "slowdown", "--slower")];

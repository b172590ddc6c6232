/* Where a killed, hung or running job stood. */

/** @type {(report: Report) => Child[] | null} */
function inFlightView({callGroups: groups, callGroupCount, hangs, component_count, jobs, total}) {
    /** @type {(number: number) => string} */
    const ofJob = number => total.jobs > 1 ? `${jobs.find(job => job.number === number)?.component ?? `Job ${number}`}: ` : "";
    return !groups.length ? null : [
        ...hangs.slice(0, FIRST_ROWS).map(({job, text}) => html("p", {class: "warning"}, ofJob(job) + text)),
        shortfallNote(Math.min(hangs.length, FIRST_ROWS), hangs.length, "cause"),
        table(groups, [
            ["Who", group => group.who],
            component_count > 1 && ["Component", group => group.component],
            ["Call", group => group.call ?? (group.hasEnded ? "(had ended)" : "(none)")],
            ["On", group => group.target],
            ["Called from", group => group.site],
            ["Since", group => group.start ?? "", secondsText],
            ["For", group => group.seconds ?? "", secondsText]]),
        note(groups.some(group => group.isRunning) ? "The calls that were in flight when the log was made."
                                                   : "The calls that never returned."),
        shortfallNote(groups.length, callGroupCount, "row")];
}

# Turns the Markdown that the manual uses into a man page. A table becomes a list, tagged by its first column.
# Variables: page, section, version, date.

function replaced(text, pattern, by,    done) {
    for (done = ""; match(text, pattern); text = substr(text, RSTART + RLENGTH))
        done = done substr(text, 1, RSTART - 1) by
    return done text
}

function literal(text) {
    text = replaced(replaced(replaced(text, "\\\\", "\\e"), "-", "\\-"), "'", "\\(aq")
    return (text ~ /^\./ ? "\\&" : "") replaced(replaced(text, "\\^", "\\(ha"), "~", "\\(ti")
}

function prose(text,    parts, count, i, done, link) {
    while (match(text, /\[[^]]*\]\([^)]*\)/)) {
        link = substr(text, RSTART + 1, RLENGTH - 2)
        sub(/\]\(.*/, "", link)
        text = substr(text, 1, RSTART - 1) link substr(text, RSTART + RLENGTH)
    }
    gsub(/^ +| +$/, "", text)
    count = split(text, parts, /`|\*\*/)
    for (i = 1; i <= count; i++)
        done = done (i % 2 ? literal(parts[i]) : "\\fB" literal(parts[i]) "\\fR")
    return done
}

function begin_block(kind) {
    if (block != kind && block != "heading")
        print ".PP"
    block = kind
}

function table_row(line,    cells, count, i) {
    count = split(replaced(line, "\\\\[|]", "\001"), cells, "|") - 1
    for (i = 2; i <= count; i++)
        cells[i] = prose(replaced(cells[i], "\001", "|"))
    print ".TP\n" (cells[2] == "" ? "\\&" : cells[2]) (count > 3 && cells[3] != "" ? aside(cells) : "")
    for (i = 4; i < count; i++)
        if (cells[i] != "")
            print cells[i] "."
    print cells[count]
    block = "table"
}

function aside(cells) {
    return (cells[2] == "" ? "" : "; ") tolower(prose(headings[3])) " " cells[3]
}

BEGIN {
    printf ".TH %s %s %s \"lekha %s\" \"lekha manual\"\n.nh\n.ad l\n", toupper(page), section, date, version
}

# A row is known to be a heading only by the rule below it.
/^\| *:?---/ && block != "code" { split(row, headings, "|"); row = ""; next }
row != "" { table_row(row); row = "" }

/^ *```/ && block == "code" { print ".EE\n.RE"; block = ""; next }
/^ *```/ { begin_block("code"); print ".RS 4\n.EX"; next }
block == "code" { print literal($0); next }
/^\|/ { row = $0; next }
/^## / { print ".SH " literal(toupper(replaced(substr($0, 4), "`", ""))); block = "heading"; next }
/^###+ / { sub(/^#+/, ""); print ".SS " prose($0); block = "heading"; next }
/^ *$/ { block = block == "heading" ? block : ""; next }
/^- / { print ".IP \\(bu 2\n" prose(substr($0, 3)); block = "text"; next }
{ begin_block("text"); print prose($0) }

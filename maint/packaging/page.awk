# Joins a command's --help, or a page of the manual, with files of docs/man into the Markdown of a man page.
# Each section is taken from the first file that has it. The first file's opening text begins the description.

function enter(title) {
    section = title
    if (!(title in owner)) {
        owner[title] = FILENAME
        if (!(title in is_usual))
            others = others "|" title
    }
}

function add(line) {
    if (owner[section] == FILENAME)
        text[section] = text[section] line "\n"
}

BEGIN {
    opening = "Name|Synopsis|Description|Options"
    closing = "Exit status|Environment|Files|Example|See also"
    for (i = split(opening "|" closing, titles, "|"); i; i--)
        is_usual[titles[i]]
}

FNR == 1 {
    is_help = /^Usage: /
    section = "Opening"
    owner[section] = FILENAME
    if (is_help)
        text["Synopsis"] = "`" $2 "`" substr($0, length("Usage: " $2) + 1) "\n"
    if (is_help || /^# /)
        next
}

is_help && /^(Options|Example):$/ { enter(substr($0, 1, 7)); next }

# One space after the name of an option leads to its argument, and more lead to its meaning.
is_help && section == "Options" && match($0, /^  (-.,|   ) --[^ ]+ [^ ]*/) {
    names = substr($0, 1, RLENGTH)
    meaning = substr($0, RLENGTH + 1)
    sub(/^ +/, "", meaning)
    count = split(names, words, /,? +/)
    names = ""
    for (i = 1; i <= count; i++)
        names = names (words[i] ~ /^--/ ? "`" words[i] "` " : words[i] ~ /^-/ ? "`" words[i] "`, " : words[i])
    gsub(/\|/, "\\|", names)
    gsub(/\|/, "\\|", meaning)
    add("| " names " | " meaning " |")
    next
}

is_help && section == "Example" { add("```\n" substr($0, 3) "\n```"); next }
/^```/ { is_code = !is_code }
/^## / && !is_code { enter(substr($0, 4)); next }
{ add($0) }

END {
    text["Description"] = text["Opening"] "\n" text["Description"]
    count = split(opening others "|" closing, titles, "|")
    for (i = 1; i <= count; i++)
        if (titles[i] in text)
            printf "## %s\n\n%s\n", titles[i], text[titles[i]]
}

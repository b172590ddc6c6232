# Completion for the commands of lekha. It takes their options from --help.
# shellcheck shell=bash

# _lekha_offer PREFIX WORD...: offers the words that begin with the prefix.
_lekha_offer() {
    mapfile -t COMPREPLY < <(compgen -W "${*:2}" -- "$1")
    compopt +o default 2>/dev/null
    return 0
}

# The values of an option, for the few that choose among words.
_lekha_choices() {
    case "${1##*/} $2" in
    'lekha-run --codec') echo zstd zlib bzip2 none ;;
    'lekha-report --sort') echo time bytes calls ;;
    'lekha-to-json --layout') echo tables workflow perfetto ;;
    'lekha-to-adios --layout') echo trace metrics profile ;;
    esac
}

# lekha-run: the words from this position on are another command's.
_lekha_command() {
    if declare -F _command_offset >/dev/null; then
        _command_offset "$1"
    elif ((COMP_CWORD == $1)); then
        mapfile -t COMPREPLY < <(compgen -c -- "${COMP_WORDS[COMP_CWORD]}")
    fi
}

# If this offers nothing, bash completes the names of files.
_lekha() {
    local program=${1/#\~\//$HOME/} current=$2 line word position pending=
    local pattern='^  (-[[:alnum:]])?[, ]+(--[^ ]+) ([^ ]*)'
    local -a options=()
    local -A takes_value=()
    COMPREPLY=()
    while IFS= read -r line; do
        [[ $line =~ $pattern ]] || continue
        options+=("${BASH_REMATCH[2]}")
        for word in ${BASH_REMATCH[3]:+"${BASH_REMATCH[@]:1:2}"}; do
            [[ $word ]] && takes_value[$word]=${BASH_REMATCH[2]}
        done
    done < <("$program" --help 2>/dev/null)

    # bash makes a word of each = and : within an argument.
    for ((position = 1; position < COMP_CWORD; position++)); do
        word=${COMP_WORDS[position]}
        if [[ $word == [=:] ]]; then
            pending=${pending:-rest}
        elif [[ $pending || -z $word ]]; then
            pending=
        elif [[ $word == -?* && $word != -- ]]; then
            pending=${takes_value[$word]-}
        else
            [[ $word == -- ]] && ((position++))
            [[ $program == *lekha-run ]] && _lekha_command "$position"
            [[ $program == *lekha-run || $word == -- ]] && return 0
        fi
    done

    if [[ $pending ]]; then
        word=$(_lekha_choices "$program" "$pending")
        [[ $word ]] && _lekha_offer "$current" "$word"
    elif [[ $current == -* ]]; then
        _lekha_offer "$current" "${options[@]}"
    elif [[ $program == *lekha-run ]]; then
        _lekha_command "$COMP_CWORD"
    fi
    return 0
}

# This file is installed under the name of each command.
complete -o default -F _lekha "${BASH_SOURCE[0]##*/}"

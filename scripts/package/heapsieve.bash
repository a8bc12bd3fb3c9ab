# Completion for bash. Commands, flags and their choices come from heapsieve's own --help.
# shellcheck shell=bash

# Prints a command's flags, one a line, as: LETTER|-  NAME  VALUE|-  HELP
_heapsieve_flags() {
    "$1" "$2" --help 2>/dev/null | sed -Ez 's/\n {3,}/ /g' | sed -En '
        s/^  --/  -, --/
        s/^  (-.?), (--[a-z-]+) +([^ a-z]+) +/\1 \2 \3 /p
        s/^  (-.?), (--[a-z-]+) +/\1 \2 - /p'
}

# Prints the choices of a help such as "text (the default), json or svg", and nothing for prose.
_heapsieve_choices() {
    sed -E 's/ \([^)]*\)//g; s/^.*: //' <<<"$1" |
        sed -En '/^([a-z_]+, )*[a-z_]+ or [a-z_]+$/ {s/,| or / /g; p}'
}

# Leaving COMPREPLY empty has bash complete a file's name.
_heapsieve() {
    local program=${1/#\~/$HOME} word=$2 previous=$3 words='' letter name value help i
    if [[ $previous == = ]]; then previous=${COMP_WORDS[COMP_CWORD - 2]}; fi
    COMPREPLY=()
    if ((COMP_CWORD == 1)) || [[ ${COMP_WORDS[1]} == help ]]; then
        words="$("$program" --help | sed -n 's/^  \([a-z]\+\) .*/\1/p') --help --version"
    elif [[ ${COMP_WORDS[1]} == control ]]; then
        i=$COMP_CWORD
        if [[ $i -gt 2 && ${COMP_WORDS[2]} == -* ]]; then i=$((i - 1)); fi
        if [[ $word == -* ]]; then
            words="$(_heapsieve_flags "$program" control | cut -d' ' -f2) --help"
        elif ((i == 2)); then
            words=$(cd /proc && echo [0-9]*)
        elif ((i == 3)); then
            words=$("$program" control --help | sed -n '1 {s/.* PID //; s/[A-Z|]/ /g; p}')
        fi
    else
        for ((i = 2; i < COMP_CWORD; i++)); do
            if [[ ${COMP_WORDS[i]} == -- && ($i -lt $((COMP_CWORD - 1)) || $word == -*) ]]; then
                return
            fi
        done
        while read -r letter name value help; do
            if [[ $value != - && ($previous == "$name" || $previous == "$letter") ]]; then
                mapfile -t COMPREPLY < <(compgen -W "$(_heapsieve_choices "$help")" -- "$word")
                return
            fi
            if [[ $word == -* ]]; then words+=" $name --help"; fi
        done < <(_heapsieve_flags "$program" "${COMP_WORDS[1]}")
        if [[ ${COMP_WORDS[1]} == ??tach && $word != -* ]]; then words=$(cd /proc && echo [0-9]*); fi
        if [[ ${COMP_WORDS[1]} == run && $word != -* && $word != */* ]]; then
            mapfile -t COMPREPLY < <(compgen -c -- "$word")
            return
        fi
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word" | sort -u)
}

complete -o default -F _heapsieve heapsieve

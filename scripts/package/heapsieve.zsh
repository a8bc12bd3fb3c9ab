#compdef heapsieve
# Completion for zsh. Commands, flags and their choices come from heapsieve's own --help.

local program=${(Q)~words[1]} line help action
local -a specs match mbegin mend

if (( CURRENT == 2 )) || [[ $words[2] == help ]]; then
    specs=(${(f)"$($program --help | sed -En 's/^  ([a-z]+) +/\1:/p')"})
    _describe command specs
    return
fi

shift words
(( CURRENT-- ))
for line in ${(f)"$($program $words[1] --help 2>/dev/null | sed -Ez 's/\n {3,}/ /g')"}; do
    [[ $line =~ '^  ((-.), )?(--[a-z-]+)( ([^ a-z]+))? +(.*)' ]] || continue
    local letter=$match[2] name=$match[3] value=$match[5]
    help=$match[6] action=
    case $value in
    '') ;;
    DIR) action=":${value}:_directories" ;;
    IP:PORT) action=":address: " ;;
    FILE | PATH) action=":${value}:_files" ;;
    PID) action=":${value}:_pids" ;;
    *) action=":${value}:($(sed -E 's/ \([^)]*\)//g; s/^.*: //' <<<$help |
        sed -En '/^([a-z_]+, )*[a-z_]+ or [a-z_]+$/ {s/,| or / /g; p}'))" ;;
    esac
    help=${help//(#m)[][\\]/\\$MATCH}
    specs+=("*${name}${value:+=}[$help]$action")
    [[ -z $letter ]] || specs+=("*${letter}${value:++}[$help]$action")
done

case $words[1] in
run) specs+=('(-):program:_command_names -e' '*::argument:_normal') ;;
prune | serve) specs+=('*:directory:_directories') ;;
attach | detach) specs+=(':process:_pids') ;;
control) specs+=(':process:_pids'
    ":action:($($program control --help | sed -n '1 {s/.* PID //; s/[A-Z|]/ /g; p}'))") ;;
*) specs+=('*:profile:_files') ;;
esac
_arguments -S '(- *)--help[list the flags]' $specs

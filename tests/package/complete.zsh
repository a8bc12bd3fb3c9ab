# usage: zsh -f complete.zsh DIRECTORY LINE
# Types LINE and a tab into a zsh with the completions of DIRECTORY, and prints what it became.
zmodload zsh/zpty
zpty shell zsh -fi
zpty -w shell "fpath=(${(q)1} \$fpath); autoload -U compinit; compinit -uD; bindkey -e"
zpty -w shell 'show() { print -r "<""<$BUFFER>"">" }; zle -N show; bindkey "^T" show; print RE""ADY'
zpty -r shell screen '*READY*'
zpty -wn shell "$2"$'\t\x14'
zpty -r shell screen '*<<*>>*'
print -r -- "${${screen##*<<}%%>>*}"
zpty -d shell

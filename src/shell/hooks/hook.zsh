__pairtty_mark=$'\e]7770;@NONCE@;'
__pairtty_number=0

__pairtty_done() {
    printf '%sD;%s;%s;%s;;;%s\a' $__pairtty_mark $((++__pairtty_number)) $? $- "${PWD//[[:cntrl:]]/?}" >&2
}

# Takes the marks out of the prompts, so that a child that inherits them prints none.
__pairtty_bare() {
    PS1=${PS1//"%{${__pairtty_mark}B"$'\a%}'}
    PS2=${PS2//"%{${__pairtty_mark}M"$'\a%}'}
}

__pairtty_prompts() {
    __pairtty_bare
    PS1+="%{${__pairtty_mark}B"$'\a%}'
    PS2+="%{${__pairtty_mark}M"$'\a%}'
}

__pairtty_command() {
    __pairtty_bare
    printf '%sC;%.500s\a' $__pairtty_mark "${1//[[:cntrl:]]/ }" >&2
}

# A widget can change the folder without a command.
__pairtty_where() {
    ! zle || ((ZSH_SUBSHELL)) || printf '%sW;%s\a' $__pairtty_mark "${PWD//[[:cntrl:]]/?}" >&2
}

# zsh prints this before it runs any function of ours. The default is from zshparam(1).
PROMPT_EOL_MARK="%{${__pairtty_mark}E"$'\a%}'${PROMPT_EOL_MARK-%B%S%#%s%b}
precmd_functions=(__pairtty_done ${precmd_functions:+${precmd_functions[@]:#__pt?}} __pairtty_prompts)
preexec_functions=(${preexec_functions:+${preexec_functions[@]:#__pt?}} __pairtty_command)
chpwd_functions+=(__pairtty_where)
printf '%sH;zsh;%s;%s;%s\a' $__pairtty_mark $$ "$USERNAME" "$HOST" >&2

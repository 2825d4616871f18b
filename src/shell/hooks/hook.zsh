# Each function prints its marks to 3, and the trace of `set -x` to nothing.
__pairtty_mark=$'\e]7770;@NONCE@;'
__pairtty_number=0
# Whether a command has started whose end has yet to be reported, and the line that our key has accepted.
__pairtty_open= __pairtty_accepted=
# If our key works: `k`, and the number of the prompt, for which a line must be meant.
__pairtty_keys=
# What `sched` runs leaves $? and $_ as they were, but not $pipestatus.
__pairtty_scheduled='__pairtty_prompts "$_"&&: "$_"'
# The last precmd function when the list was read.
__pairtty_final=

__pairtty_report() {
    local o=$-${2-}
    __pairtty_open= __pairtty_accepted=
    (($1 > 144 && $1 < 152)) && { [[ ${jobstates[*]-} == *suspended* ]] && o+=+ || o+=-;}
    printf '%sD;%s;%s;%s;;;%s\a' $__pairtty_mark $((++__pairtty_number)) $1 $o "${PWD//[[:cntrl:]]/?}" >&3
}

# zsh goes through a copy of the list. Our last function is still called, and a theme that wants to be last finds that it
# is. `sched` calls it again if something has been put after it, or fails before it.
__pairtty_done() { {
    __pairtty_report $?
    emulate -L zsh
    __pairtty_final=$precmd_functions[-1]
    precmd_functions=(${precmd_functions:#__pairtty_prompts})
    sched +0 $__pairtty_scheduled
} 3>&2 2>/dev/null;}

# Takes the marks out of the prompts, so that a child that inherits them prints none.
__pairtty_bare() { {
    emulate -L zsh
    # PS1 and PROMPT are one variable, and only the name that is assigned to changes the environment.
    __pairtty_variable=PS1
    [[ ${(t)PS1} == *export* && ${(t)PROMPT} == *special* ]] && __pairtty_variable=PROMPT
    local p=${PS1//"%{${__pairtty_mark}B;$__pairtty_keys"$'\a%}'}
    typeset -g $__pairtty_variable="$p"
    PS2=${PS2//"%{${__pairtty_mark}M"$'\a%}'}
} 2>/dev/null;}

# Runs last before each prompt, and puts back whatever has been replaced. Within a command, `vared` runs it too.
__pairtty_prompts() { {
    local r=$? k
    [[ ${ZSH_EVAL_CONTEXT-} == *toplevel* ]] && return $r
    [[ -n $__pairtty_open ]] && __pairtty_report $r \?
    emulate -L zsh
    [[ $__pairtty_final == __pairtty_prompts ]] && while ((k=$zsh_scheduled_events[(I)*__pairtty_prompts*])); do sched -$k; done
    __pairtty_bare
    __pairtty_keys= __pairtty_final= __pairtty_accepted=
    # keys {
    [[ -o zle ]] && zle -N __pairtty_line && zle -la .bracketed-paste && __pairtty_keys=k$__pairtty_number
    zle -N __pairtty_query
    for k in main vicmd; do bindkey -M $k '\e[7770~' __pairtty_line '\e[23;8~' __pairtty_query '\e[24;8~' __pairtty_query; done
    # }
    typeset -g $__pairtty_variable="$PS1%{${__pairtty_mark}B;$__pairtty_keys"$'\a%}'
    PS2+="%{${__pairtty_mark}M"$'\a%}'
    # zsh prints this before it runs any function of ours. The default is from zshparam(1).
    [[ $PROMPT_EOL_MARK == *@NONCE@* ]] || PROMPT_EOL_MARK="%{${__pairtty_mark}E"$'\a%}'${PROMPT_EOL_MARK-%B%S%#%s%b}
    precmd_functions=(__pairtty_done ${precmd_functions:#__pt?} __pairtty_prompts)
    preexec_functions=(__pairtty_bare ${preexec_functions:#__pt?} __pairtty_command)
    chpwd_functions=(${chpwd_functions:#__pt?} __pairtty_where)
    # Ctrl-C in a precmd function puts `sched` off until the prompt has been drawn.
    zle && zle .reset-prompt && zle -R
    return $r
} 3>&2 2>/dev/null;}

# What is scheduled here runs even if the command empties the lists of hooks. zle-line-finish can still rewrite a line
# that has been accepted, and an interrupt is the only way to keep that from running.
__pairtty_command() { {
    __pairtty_open=1
    sched +0 $__pairtty_scheduled
    if [[ -n $__pairtty_accepted && -n $1 && $1 != "$__pairtty_accepted" &&
        ${1//[[:space:]]} != "${__pairtty_accepted//[[:space:]]}" ]]; then
        printf '%sL;;r\a' $__pairtty_mark >&3
        kill -INT $$
    fi
    printf '%sC;%.500s\a' $__pairtty_mark "${${1:0:500}//[[:cntrl:]]/ }" >&3
} 3>&2 2>/dev/null;}

# A widget can change the folder without a command.
__pairtty_where() { {
    ! zle || ((ZSH_SUBSHELL)) || printf '%sW;%s\a' $__pairtty_mark "${PWD//[[:cntrl:]]/?}" >&3
} 3>&2 2>/dev/null;}

# keys {
# Answers the keys that ask.
__pairtty_query() { {
    emulate -L zsh
    local v=y
    [[ $KEYMAP == vicmd ]] && v=v
    [[ $CONTEXT == start && -z $BUFFER ]] || v=n
    printf '%sA;%s;%s;\a' $__pairtty_mark $KEYS[4] $v >&3
} 3>&2 2>/dev/null;}

# Reads the line that follows our key, and accepts it if it is for this prompt and this folder, and nothing is typed there.
__pairtty_line() { {
    emulate -L zsh
    local t v=y b c n
    zle .bracketed-paste t
    # A long line's size comes first. zle takes a byte at a time, so dd takes all that it can without reading too far.
    if [[ $t == ')='<-> ]]; then n=${t#??}
        while ((n>511)) && [[ -x /bin/dd ]] && { c=$(/bin/dd bs=512 count=$((n/512)) </dev/tty); (($?<2));} && [[ -n $c ]]; do b+=$c
            (){ setopt no_multibyte;((n-=$#c));}
        done
        zle .bracketed-paste t
        t=$b$t
    fi
    [[ $t == *";@NONCE@.$__pairtty_number" ]] || v=o
    [[ $CONTEXT == start && -z $BUFFER ]] || v=n
    c=${t%%;*} b=${(g::)c#*:}
    [[ $v == y && ${b:-$PWD} != "$PWD" ]] && v=m && __pairtty_where 2>&3
    printf '%sL;%s;%s\a' $__pairtty_mark "${c%%:*}" $v >&3
    t=${${t#*;}%";@NONCE@.$__pairtty_number"}
    [[ $v == y ]] || return 0
    # A substitution with `//` takes time by the square of the length. So would `%;*` above.
    BUFFER=${(pj:\n:)"${(@ps:\37:)t}"}
    CURSOR=$#BUFFER
    # If Ctrl-C keeps the line from running, the next is the person's and must not be compared with it.
    sched +0 $__pairtty_scheduled
    zle .accept-line
    __pairtty_accepted=$BUFFER
} 3>&2 2>/dev/null;}
# }

# Says who this is, and has the rest put in place before the next prompt. A hook that can't be scheduled leaves nothing.
__pairtty_join() {
    local r=$?
    __pairtty_open=1
    if [[ ! -o restricted ]] && sched +0 $__pairtty_scheduled; then printf '%sH;zsh;%s;%s;%s\a' $__pairtty_mark $$ "$USERNAME" "$HOST" >&3
    else printf '%sN\a' $__pairtty_mark >&3
        unset -m '__pt?'
        unfunction -m '__pt?'
    fi
    return $r
}

# shellcheck shell=bash disable=SC1007,SC2016,SC2034,SC2046,SC2086,SC2128,SC2154,SC2178
# Every simple command that bash runs for us calls the person's DEBUG trap and resets PIPESTATUS. A redirection, a
# subshell and a function's definition do not call it, so the code that runs at each prompt or key is made of those.
# Marks go to 3. Standard output and error are opened for reading, which a restricted shell allows, so that nothing
# else shows.
__pairtty_mark=$'\e]7770;@NONCE@;'
__pairtty_number=0 __pairtty_zero=0
# Counts the installations. A copy of an earlier one, which a theme has moved or a child has inherited, does nothing.
__pairtty_generation=0x@NONCE@000
# What has been put before and after the person's text, and in which variable.
__pairtty_variable=PROMPT_COMMAND __pairtty_lead=@NONCE@ __pairtty_ending=

# Whether all is as it was installed.
__pairtty_whole() {
    __pairtty_current=${!__pairtty_variable-}${PROMPT_COMMAND+${PROMPT_COMMAND@a}}.${PS1+${PS1@a}}${-//[^v]}\
${precmd_functions-}
    [[ $__pairtty_current == "${__pairtty_saved-}" && (${PS0-} == *@NONCE@* || ${PS0+${PS0@a}} == *r*) ]]
}

# Reports a command's end, and leaves $? as it was. The status is the command's only if nothing has run before this.
__pairtty_done() {
    local r=$? c= o=$-
    (($1 == __pairtty_generation)) || return $r
    [[ ${!__pairtty_variable-} == "$__pairtty_lead"* ]] && c=$r
    # A command substitution has lost `-e`.
    ((${#o} < ${__pairtty_usual-0})) && o+=e
    ((r > 144 && r < 152)) && { [[ $(jobs -s) ]] && o+=+ || o+=-;}
    __pairtty_whole || { ((BASH_SUBSHELL)) && o+=!;} || __pairtty_install
    printf '%sD;%s;%s;%s;;;%s\a' "$__pairtty_mark" $__pairtty_number "$c" "$o" "${PWD//[[:cntrl:]]/?}" >&3
    [[ -o emacs || -o vi ]] || printf '%sB\a' "$__pairtty_mark" >&3
    return $r
}

# For bash-preexec, which gives each of its functions the status.
__pairtty_before() {
    __pairtty_done $__pairtty_generation $((++__pairtty_number))&&:
} 3>&2 2</dev/null

# keys {
# Answers the key that asks. The arguments are its number, and what an empty line is called in its keymap.
__pairtty_query() {
    printf '%sA;%s;%s;%s\a' "$__pairtty_mark" $1 "${READLINE_LINE:+n}$2" $__pairtty_after >&3
    :
}

# Puts the hook back first, and says so.
__pairtty_heal() {
    __pairtty_install "$3" 1&&:
    printf '%sR;%s;%s\a' "$__pairtty_mark" "$-" "${PWD//[[:cntrl:]]/?}" >&3
    __pairtty_query "$@"
}

# Reads the line that follows our key, and prints it if it is for this prompt and this folder, and nothing is typed there.
# The argument says that it is long. Its size then comes first, and it is shown here.
__pairtty_keys() {
    local t v=y LC_ALL=C IFS= b= c n=0
    [[ ${1-} ]] && read -rsd $'\a' -t 30 t && n=${t//[^0-9]}
    # `read` takes a byte at a time, so dd takes all that it can without reading too far.
    while ((n>511)) && [[ -x /bin/dd ]] && { c=$(/bin/dd bs=512 count=$((n/512)));(($?<2));} && [[ $c ]]; do b+=$c n=$((n-${#c})); done
    read -rsd $'\a' -t 30 t&&[[ $t == *";@NONCE@.$__pairtty_number" ]] || v=o
    [[ $READLINE_LINE ]] && v=n
    b+=$t
    t=${b#*;} c=${b%%;*}
    printf -v n %b "${c#*:}"
    [[ $v == y && ${n:-$PWD} != "$PWD" ]] && v=m && printf '%sW;%s\a' "$__pairtty_mark" "${PWD//[[:cntrl:]]/?}" >&3
    # This is a subshell then. The text is split at its newlines, since a substitution takes time by the square of the length.
    [[ $v == y ]] && set -f && IFS=$'\37' t=${t%;*} && [[ ${1-} ]] && printf '%s\n' $t >&3
    printf '%sL;%s;%s\a' "$__pairtty_mark" "${c%%:*}" $v >&3
    [[ $v != y ]] || printf '%s\n' $t
}

# Takes a long line, which readline would need time by the square of its length to draw.
__pairtty_paste() {
    local t
    t=$(__pairtty_keys 1)
    if [[ $t ]]; then __pairtty_paste="unset __pairtty_paste;$t" READLINE_LINE='eval "${__pairtty_paste-}"' READLINE_POINT=99
    else __pairtty_refuse 1; fi
}

# Keeps readline from accepting a line that isn't ours. The argument says that ours has been read.
__pairtty_refuse() {
    [[ ${1-} || ! $READLINE_LINE ]] || __pairtty_keys
    bind -x '"\e[7773~":{ __pairtty_open;} 1</dev/null 2<&1'
}

__pairtty_open() {
    local k
    for k in emacs vi-insert vi-command; do bind -m $k '"\e[7773~":accept-line'; done
}
# }

# Puts the call of __pairtty_done where it changes least. The arguments are the person's DEBUG trap, and
# whether a key has called this. bash then holds a pointer to the text of PS0, which must wait for the next prompt.
__pairtty_install() {
    local IFS=' ' v=$__pairtty_variable l=$__pairtty_lead t=$__pairtty_ending g=$((++__pairtty_generation)) p a h= k
    # A subshell costs a fork at each prompt, so it is used only where something would notice a simple command.
    [[ ${1-} || $(declare -f)${PROMPT_COMMAND-} == *PIPESTATU[S]* ]] && __pairtty_fork=1
    local f=${__pairtty_fork-}
    [[ ${2-} && ${PS0-} != *@NONCE@* ]] && f=
    # The last copy is taken out, unless what is left would start with an operator.
    if [[ $l != __bp_ && ${!v-} == *"$l"*"$t"* ]]; then p=${!v}
        [[ $v == PS1 ]] || p=${p/"$l;"}
        p=${p/"$l"}
        [[ $v != PS1 && ${p// } == [\;\&\|]* ]] || printf -v $v %s "${p/"$t"}"
    fi
    p=${PROMPT_COMMAND-} a=${PROMPT_COMMAND+${PROMPT_COMMAND@a}} v=PROMPT_COMMAND t=
    # Under `set -v` bash prints each line that it reads. This one has the next taken out.
    [[ $- == *v* ]] && h=$'#\b \b'$__pairtty_mark$'V\n'
    local q='3>&2 1</dev/null 2<&1' x='__pairtty_x(){ :;};' m='${__pairtty_mark+'
    local n="<&0$m\${__pairtty_zero:0:(__pairtty_number+=$g==__pairtty_generation,__pairtty_usual=\${#-})*0}}"

    if [[ $p == __bp_precmd* || ${PROMPT_COMMAND[*]-} == *__bp_install* ]]; then l=__bp_
        [[ ${precmd_functions[*]-} == *__pairtty_before* ]] ||
            precmd_functions=(__pairtty_before ${precmd_functions+"${precmd_functions[@]}"})
    # A PROMPT_COMMAND that is exported is left alone if the prompt isn't, and it can neither set that nor print.
    elif [[ $a == *[rx]* && ${PS1+${PS1@a}} != *[rx]* && $p != *PS1* && $p != *echo* && (-o emacs || -o vi) ]] &&
        shopt -q promptvars && [[ ! $(set -f; declare -F -- : ${p//[;&|$'\n']/ }) ]]; then v=PS1
        l=$m'\[${__pairtty_mark}D;$((++__pairtty_number));$((${#PS1}==__pairtty_y?$?:-1));$-=;;;${PWD//[[:cntrl:]]/?}\a\]}'
        PS1=$l${PS1-}
        __pairtty_y=${#PS1}
    elif [[ $a == *r* ]]; then return
    elif [[ $f ]] && (eval "__pairtty_x(){ $p"$'\n}'); then l=$'{ \t'
        t=$'\n'"$h} $n$m\$({ __pairtty_done $g;} $q)}"
        PROMPT_COMMAND=$l$p$t
    else l="$h{ ${f:+(}${m}__pairtty_done} $m$g} $m\"\$_\"}${f:+)}&&$x} $n $q${p:+;${h:+$'\n'}}"
        PROMPT_COMMAND=$l$p
    fi
    __pairtty_variable=$v __pairtty_lead=$l __pairtty_ending=$t a=${PS0+${PS0@a}} p='\e]7770;@NONCE@;C\a'
    [[ $a == *x* ]] && p="$m$p}"
    [[ ${2-} || $a == *r* || ${PS0-} == *@NONCE@* ]] || PS0+=$p

    # readline prints its mode strings before the prompt's last line, which marks that and leaves PS1 as it is.
    p=$(bind -v)
    [[ $p == *@NONCE@* ]] || for k in emacs vi-ins vi-cmd; do a=${p#*"$k"-mode-string }
        [[ $p == *'mode-in-prompt on'* ]] && a='\1\e]7770;@NONCE@;O\a\2'$a || a=
        bind "set $k-mode-string \"${a%%$'\n'*}\1\e]7770;@NONCE@;P\a\2\""
    done
    bind 'set show-mode-in-prompt on'

    # keys {
    # Two keys ask, and two read a line and accept it. A redirection that fails stands for "otherwise".
    for k in emacs vi-insert vi-command; do a=y
        [[ $k == *d ]] && a=v
        for p in 3 4; do l="$p $a"
            bind -m $k -x "\"\e[2$p;8~\":$h{ { $x} <&0\$(__pairtty_whole&&__pairtty_query $l||echo x)||\
__pairtty_heal $l \"\$(trap -p DEBUG)\";} <&0\${__pairtty_zero:0:(__pairtty_after=\$?)*0} $q"
        done
        bind -m $k '"\e[7771~":"\e[7772~\e[7773~"'
        bind -m $k '"\e[7774~":"\e[7775~\e[7773~"'
        bind -m $k -x '"\e[7775~":'"$h{ __pairtty_paste;} $q"
        bind -m $k -x '"\e[7772~":'"$h{ { $x}"' <&0${READLINE_LINE:+x}${__pairtty_zero/x"${READLINE_LINE:=\
$(__pairtty_keys)}"} <&${READLINE_LINE:+$((READLINE_POINT=1<<30,0))}||__pairtty_refuse;} '"$q"
    done
    __pairtty_open
    # }
    __pairtty_whole
    __pairtty_saved=$__pairtty_current
}

# Takes the probe out of the history, installs the hook and says who this is. A hook that has no place leaves nothing.
__pairtty_join() {
    local r=$? u='\u' IFS=$' \n'
    [[ ${__pth-} && $(history 1) == *@NONCE@* ]] && history -d "$(history 1 | { read -r a _; echo $a; })"
    __pairtty_install "$1"
    if [[ $__pairtty_lead == @NONCE@ ]]; then printf '%sN\a' "$__pairtty_mark" >&3
        unset -f $(compgen -A function __pt)
        unset ${!__pt*}
    else [[ -o emacs || -o vi || ${PS2+${PS2@a}} == *[rx]* ]] || PS2+='\e]7770;@NONCE@;M\a'
        printf '%sH;bash;%s;%s;%s\a' "$__pairtty_mark" $$ "${u@P}" "$HOSTNAME" >&3
    fi
    return $r
}

# shellcheck shell=bash disable=SC2016,SC2034,SC2086
__pairtty_mark=$'\e]7770;@NONCE@;'
__pairtty_number=0
# The prompts name these variables, which aren't exported, so a child that inherits a prompt prints no mark.
__pairtty_open=$'\1'$__pairtty_mark
__pairtty_shut=$'\a\2'

# Runs first before each prompt, and leaves $? as it was.
__pairtty_done() {
    local r=$?
    printf '%sD;%s;%s;%s;;;%s\a' "$__pairtty_mark" $((++__pairtty_number)) $r $- "${PWD//[[:cntrl:]]/?}" >&3
    return $r
}

# Runs last, since starship and its like set the prompts anew each time.
__pairtty_prompts() {
    [[ ${PS1-}${PS2-}${PS0-} == "${__pairtty_last-.}" ]] && return
    local b='${__pairtty_open+${__pairtty_open}B;$?$__pairtty_shut}'
    local m='${__pairtty_open+${__pairtty_open}M$__pairtty_shut}' c='${__pairtty_mark+${__pairtty_mark}C\a}'
    shopt -q promptvars || return 0
    PS1=${PS1//"$b"}$b
    PS2=${PS2//"$m"}$m
    PS0=${PS0-}
    PS0=${PS0//"$c"}$c
    __pairtty_last=$PS1$PS2$PS0
}

# Takes the probe out of the history. A shell that is hooked from its start has had none, and is spared the fork.
[[ ${__pth-} && $(history 1) == *@NONCE@* ]] && history -d "$(history 1 | { read -r a _; echo $a; })"

# The && keeps `set -e` from acting on the code, and /dev/null takes the trace of `set -x`.
[[ ${PROMPT_COMMAND-} == *__pairtty_done* ]] ||
    PROMPT_COMMAND[0]="{ __pairtty_done&&:;} 3>&2 2>/dev/null;${PROMPT_COMMAND-}"
PROMPT_COMMAND[-1]+=$'\n{ __pairtty_prompts;} 2>/dev/null'
__pairtty_user='\u'
printf '%sH;bash;%s;%s;%s\a' "$__pairtty_mark" $$ "${__pairtty_user@P}" "$HOSTNAME" >&2

# shellcheck shell=sh disable=SC1007,SC3010,SC3013,SC2016,SC2034,SC2086
__pairtty_tag=$(printf '\033]7770;@NONCE@;')
__pairtty_bell=$(printf '\007')
__pairtty_number=0

# What tells a line editor that text has no width. dash prints the brackets, and is then given none.
__pairtty_invisible='\[' __pairtty_visible='\]' __pairtty_lead=
# mksh takes its delimiter from the start of the prompt.
case ${KSH_VERSION-} in
    *MIRBSD*) __pairtty_invisible=$(printf '\001') __pairtty_visible=$(printf '\001') __pairtty_lead=$(printf '\001\r');;
    # ksh93's editor knows our marks by itself.
    *' 93'*) [[ -o emacs || -o vi ]]&&__pairtty_invisible= __pairtty_visible=;;
esac

# Where dash is known by its process, it gets none from the start, and a bracket on the line of its first mark says so.
__pairtty_x=
[ /proc/$$/exe -ef /bin/dash ] 2>&- && __pairtty_invisible= __pairtty_visible= __pairtty_x='\['

# Typed before a quoted command, since these shells have nothing that runs when one starts.
__pairtty_command() {
    set -- $?
    printf %s "${__pairtty_tag}C$__pairtty_bell" >&2
    return $1
}

# The prompts name variables that aren't exported, so a child that inherits a prompt prints no mark. Nor does a child
# with another hook, since none of those has `tag`, and this has no `open`.
case $PS1 in
    *__pairtty_tag*) __pairtty_z=${__pairtty_z-${#PS1}};;
    *) PS1='${__pairtty_tag+$__pairtty_lead$__pairtty_invisible${__pairtty_tag}D;$((__pairtty_number+=1));$?;$-;'\
'$((${#PS1}-__pairtty_z));${#PWD};${PWD%%[[:cntrl:]\\]*}$__pairtty_bell$__pairtty_visible}'${PS1#"$__pairtty_lead"}\
'${__pairtty_tag+$__pairtty_invisible${__pairtty_tag}B$__pairtty_bell$__pairtty_visible}'
        __pairtty_z=${#PS1};;
esac
case $PS2 in
    *__pairtty_tag*);;
    # mksh and ksh93 don't expand this one.
    *) if [ "${KSH_VERSION-}" ]; then PS2=$__pairtty_lead${PS2#"$__pairtty_lead"}$__pairtty_invisible${__pairtty_tag}M$__pairtty_bell$__pairtty_visible
        else PS2=$PS2'${__pairtty_tag+$__pairtty_invisible${__pairtty_tag}M$__pairtty_bell$__pairtty_visible}'; fi;;
esac
printf "%s${__pairtty_x:+\\n}" "$__pairtty_x${__pairtty_tag}H;sh;$$;$(id -un 2>&-);$(uname -n 2>&-)$__pairtty_bell" >&2

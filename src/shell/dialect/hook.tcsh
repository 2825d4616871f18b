set __pairtty_tag="`printf '\033]7770;@NONCE@;'`" __pairtty_bell="`printf '\007'`" __pairtty_go=0

# Text of no width can't end a prompt. So the mark goes before the last blank, prints that blank itself, and steps back.
set __pairtty_end="%{ ${__pairtty_tag}B$__pairtty_bell`printf '\010'`%} "
alias __pairtty_prompt 'set __pairtty_x=$prompt:q@@;if (($prompt:q =~ *@NONCE@?B*) == 0) set prompt="$__pairtty_x:s/ @@/@@/:s/@@//"$__pairtty_end:q'

# A folder's name must not end the mark.
alias __pairtty_done 'set __pairtty_where=$cwd:q __pairtty_go=1;if ($cwd:q =~ *[$__pairtty_bell$__pairtty_kill]*) set __pairtty_where="?";@ __pairtty_number++;'\
'glob "${__pairtty_tag}D;$__pairtty_number;$__pairtty_status;;;;"$__pairtty_where:q$__pairtty_bell;__pairtty_prompt'
alias __pairtty_command 'if ($__pairtty_go) glob "${__pairtty_tag}C$__pairtty_bell";set __pairtty_go=0'

# Without tperiod, periodic runs before each prompt and before precmd, and few people set it. The person's own aliases are kept.
set __pairtty_alias=periodic __pairtty_kill="`printf '\033'`"
if ($?tperiod) set __pairtty_alias=precmd
if ($?__pairtty_number == 0) eval 'alias $__pairtty_alias "set __pairtty_status="\$"status;__pairtty_done;`alias $__pairtty_alias`";'\
'alias precmd "`alias precmd`;__pairtty_prompt";alias postcmd "`alias postcmd`;__pairtty_command"'
set __pairtty_number=0
glob "${__pairtty_tag}H;tcsh;$$;`id -un`;`uname -n`$__pairtty_bell"

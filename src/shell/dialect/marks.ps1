function global:__pairtty_mark($t){
    [Console]::Write("$([char]27)]7770;@NONCE@;$($t-replace'\p{Cc}','?')$([char]7)")
}

# Gives k if typing a line, or its Enter, could change it. vi's command mode has its keys in angle brackets.
function global:__pairtty_handlers{
    foreach($h in [Microsoft.PowerShell.PSConsoleReadLine]::GetKeyHandlers($true,$false)){
        if($h.Key-match'^(Shift\+)?(.|Spacebar|Enter)(,.+)?$'-and$h.Function-notmatch'^(SelfInsert|(Vi)?AcceptLine|AddLine)$'){return 'k'}
    }
}

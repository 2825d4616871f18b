$global:__pairtty_state=@{n=1;t=$null;e=$null;c=$null;x=$null;v=$null}

# .NET has the cursor keys in this mode already. Saying so again shows that the editor's cursor moves were not those of a
# full-screen program.
function global:__pairtty_keys{
    if($env:TERM-match'^(xterm|screen|tmux)'){[Console]::Write("$([char]27)[?1h")}
}

# The last statement of a text. False if it has none, and null if it doesn't parse.
function global:__pairtty_last($t){
    Set-StrictMode -Off
    $x=$null
    $l=[Management.Automation.Language.Parser]::ParseInput($t,[ref]$null,[ref]$x).EndBlock.Statements|select -l 1
    if(!$x){if($l){$l}else{$false}}
}

# Reads a line past the editor, and shows it. Its pieces start with #+, and the last with #=, so that a prompt would take them
# for comments. An empty line confirms it, and any other control key drops it.
function global:__pairtty_input{
    $w=[Console]::TreatControlCAsInput
    [Console]::TreatControlCAsInput=$true
    __pairtty_mark M
    $t=''
    do{$p=-join$(while(($k=[int][Console]::ReadKey(1).KeyChar)-gt31){[char]$k});$t+=$p-replace'^..'}while($k-in10,13-and$p-like'#+*')
    if($k-in10,13-and$p-like'#=*'){[Console]::WriteLine($t);__pairtty_mark M;if([int][Console]::ReadKey(1).KeyChar-in10,13){$t}}
    [Console]::TreatControlCAsInput=$w
}

# Notes what a line starts from. The code is boxed anew, so that a program which gives the same one again is noticed.
function global:__pairtty_begin($t){
    Set-StrictMode -Off
    $s=$__pairtty_state
    $s.n++
    if($t-cmatch'^__pairtty_input( (\w+))?$'){
        $s.v=$Matches[2]
        $t=__pairtty_input
        if($t-and$t.Length-le1000){try{[Microsoft.PowerShell.PSConsoleReadLine]::AddToHistory($t)}catch{}}
    }
    if(!"$t".Trim()){return $t}
    __pairtty_keys
    __pairtty_mark "C;$($t-replace'(?s)(.{500}).+','$1')"
    # The shell would ask for the rest of a text that is unfinished, where iex reports it.
    if($t-cmatch'^iex (".*") #$'){$u=iex $Matches[1];if($null-ne(__pairtty_last $u)){$t=$u}}
    if($global:LASTEXITCODE-is[int]){$global:LASTEXITCODE=[int]"$global:LASTEXITCODE"}
    $s.c=(gv LASTEXITCODE -Scope Global -ea Ignore).Value
    $s.t=$t
    $s.e=$global:Error|select -f 1
    $t
}

# The code for a value of $?. $LASTEXITCODE counts only if the line has set it.
function global:__pairtty_verdict($ok,$z){
    Set-StrictMode -Off
    $c=(gv LASTEXITCODE -Scope Global -ea Ignore).Value
    if($ok){0}elseif($c-isnot[int]-or!$c-or[object]::ReferenceEquals($c,$__pairtty_state.c)){[int]!$z}else{$c}
}

# The code of the last line. An error in its last statement comes after any program's code.
function global:__pairtty_code($ok){
    Set-StrictMode -Off
    $s=$__pairtty_state
    $l=__pairtty_last $s.t
    if($null-eq$l){return 1}
    if(!$l){return 0}
    $h=h -c 1
    if($h.ExecutionStatus-eq'Stopped'){return 130}
    if($ok){return 0}
    if($h.ExecutionStatus-eq'Failed'){return 1}
    $e=$global:Error|select -f 1|?{![object]::ReferenceEquals($_,$s.e)}
    $i=$e.InvocationInfo
    $x=$l.Extent
    if($i-and!$i.ScriptName-and$e.FullyQualifiedErrorId-notmatch'^(Native|Program)'-and\
1e6*$i.ScriptLineNumber+$i.OffsetInLine-ge1e6*$x.StartLineNumber+$x.StartColumnNumber){return 1}
    # A definition or an empty loop leaves $? as the line before did.
    __pairtty_verdict $ok (!$e-and$l-isnot[Management.Automation.Language.PipelineBaseAst])
}

function global:__pairtty_done($ok){
    $s=$__pairtty_state
    $c=if($null-ne$s.x){$s.x}elseif($s.t){__pairtty_code $ok}
    $s.t=$s.x=$null
    __pairtty_mark "D;$($s.n);$c;$(__pairtty_handlers);;;$PWD"
}

# Aliases come before functions, so the person's own two stay as they are, and can be replaced at any time. Each of them
# gets the $? that it would have had. A debugger's prompt is within a command.
function global:__pairtty_prompt{
    $__pairtty_ok=$?
    if(!$NestedPromptLevel){__pairtty_done $__pairtty_ok}
    if(!$__pairtty_ok){Write-Error '' -ea Ignore}
    &$function:prompt
}
function global:__pairtty_read{
    $__pairtty_ok=$?
    if($NestedPromptLevel){return &$function:PSConsoleHostReadLine}
    __pairtty_keys
    __pairtty_mark B
    if(!$__pairtty_ok){Write-Error '' -ea Ignore}
    __pairtty_begin (&$function:PSConsoleHostReadLine)
}

# There is no subshell, but exit in a script ends only that. The script sees the session's variables, and the folder and
# the environment are put back after it.
function global:__pairtty_x{
    $__pairtty_file=[IO.Path]::GetTempFileName()
    $__pairtty_was=$PWD,(gci env:)
    function exec{$p,$a=$args;&$p @a;exit $LASTEXITCODE}
    try{
        mi $__pairtty_file ($__pairtty_file+='.ps1')
        [IO.File]::WriteAllText($__pairtty_file,$args[0]+"`n`nexit (__pairtty_verdict `$?)",[Text.Encoding]::UTF8)
        &$__pairtty_file
        $__pairtty_state.x=__pairtty_verdict $?
    }finally{
        [IO.File]::Delete($__pairtty_file)
        sl -LiteralPath $__pairtty_was[0]
        gci env:|?{$_.Name-cnotin$__pairtty_was[1].Name}|ri
        $__pairtty_was[1]|%{if([Environment]::GetEnvironmentVariable($_.Name)-cne$_.Value){si -LiteralPath "env:$($_.Name)" $_.Value}}
    }
}

if(Test-Path function:PSConsoleHostReadLine){
    sal prompt __pairtty_prompt -Scope Global
    sal PSConsoleHostReadLine __pairtty_read -Scope Global
    __pairtty_mark "H;pwsh;$PID;$([Environment]::UserName);$([Net.Dns]::GetHostName())"
}else{__pairtty_mark N}

# In place of marks, lines that can be seen. Only a command that was read past the editor has any, with the nonce that it came with.
function global:__pairtty_mark($t){
    $s=$__pairtty_state
    $k,$f=$t.Split(';')
    if($k-eq'M'){[Console]::Write('>> ')}
    if($k-in'H','N'){[Console]::WriteLine("[@NONCE@ $(if($k-eq'H'){'hooked'}else{'declined'})]")}
    if($s.v-and$k-eq'C'){[Console]::WriteLine("[$($s.v)]")}
    if($s.v-and$k-eq'D'){if($f[1]){[Console]::WriteLine("[$($s.v) $($f[1])]")};$s.v=$null}
}
function global:__pairtty_handlers{}

# shellcheck shell=sh disable=SC1007,SC2172,SC2015,SC2034,SC2046,SC2086,SC2154
# Makes the draft `t`, beside `f` if that can be done. `inside` says that it can't be renamed to `f`.
begin() {
    [ "$t" ]&&return
    y=${f%/*}/ inside=
    [ -w "$y" ]||[ ! -e "$f" ]||y=${TMPDIR:-/tmp}/ inside=1
    e=$( (umask 77;set -C;:>"$y.pairtty-$i") 2>&1)||fail w "$e"
    t=$y.pairtty-$i
}

# Adds what the pipeline $1 prints. On a serial line a step may come twice.
add() {
    [ "$added" = $q ]&&return
    added=$q
    e=$({ eval "$1" >>"$t";} 2>&1)||fail w "$e"
}

ids() {
    set -- $(ls -lnd "$1")
    echo "$1 $2 $3 $4"
}
flush() {
    dd if=/dev/null of="$1" conv=notrunc,fsync
}
shorten() {
    dd if=/dev/null of="$f" bs=1 seek=$1
}

# Gives the draft the mode $2, or all that `f` has and its owner $3, and sees that its checksum is $1.
ready() {
    if [ ! -e "$f" ];then chmod $2 "$t"
    elif [ ! "$inside" ];then cp --attributes-only --preserve=all --no-preserve=timestamps "$f" "$t"||
        { chown $3 "$t"&&chmod $2 "$t";}
    fi
    flush "$t"
    [ "$(sum<"$t")" = $1 ]||fail s
    good=1
}

# Writes the draft into `f` itself. What is beyond the old end goes first, so a full disk leaves the old contents.
overwrite() {
    set -- $(ls -lLnd "$f")
    a=$5 o=$(sum<"$f")
    set -- $(ls -lnd "$t")
    if [ $5 -gt $a ];then e=$({ { dd bs=1 skip=$a count=0 2>/dev/null&&cat;} <"$t" >>"$f";} 2>&1)||{ shorten $a;fail w "$e";}
    fi
    if e=$({ cat "$t" 1<>"$f";} 2>&1);then shorten $5;else shorten $a;fi
    flush "$f"
    case $(sum<"$f") in "$(sum<"$t")");;"$o")fail w "$e";;*)e=$t t=;fail p "$e";esac
}

# From here on nothing interrupts it. `f` must have the checksum $1, or be `none` or `any`.
claim() {
    trap '' 1 2 13 15
    case $1 in any);;none)[ ! -e "$f" ];;*)[ "$(sum<"$f")" = $1 ];esac||fail c
}

# A rename is the first choice, unless it would change the owner, the mode or a link.
commit() {
    [ "$good" ]||fail s
    claim $1
    if [ ! -e "$f" ];then [ -h "$f" ]&&fail l
        e=$(mv -f "$t" "$f" 2>&1)||fail w "$e"
    elif [ "$inside" ]||[ "$(ids "$f")" != "$(ids "$t")" ]||! mv -f "$t" "$f";then overwrite
    fi
}
remove() {
    claim $1
    e=$(rm -f "$f" 2>&1)||fail w "$e"
}

# shellcheck shell=sh disable=SC1007,SC2012,SC2172,SC2015,SC2016,SC2295,SC2034,SC2046,SC2086,SC2154,SC3013
# It has its name in $1, the tty's settings in $s, and all that it has read in $x.
# `f` is the file, and `t` a draft that is removed at the end.
i=$1 h=$0 t= ok= added= good= idle=3 at=$(printf '\100')
[ "$h" = sh ]&&h=$HOME
export LC_ALL=C
unset BLOCK_SIZE LS_BLOCK_SIZE GZIP
set -f
exec 3>&1 2>/dev/null
early=${x%%$i*}

say() {
    printf '\033]7772;%s;%s\a' $i "$1" >&3
}
has() {
    command -v $1 >/dev/null
}

# Reads what is on its way into `x`, or the last of much, so that no shell gets it.
drain() {
    while y=$(dd bs=4096 count=1);do [ ${#x} -gt 99999 ]&&x=
        x=$x$y
        case $y in *$at*|'')break;esac
    done
}
finish() {
    trap '' 1 2 13 15
    [ "$t" ]&&rm -f "$t"
    [ "$ok" ]||{ say S;drain;}
    stty $s
    say Z
    exit 0
}
trap finish 0
trap 'trap "" 1 2 13 15;exit' 1 2 13 15
# Ctrl-C must cut no frame short, and no other key may stop the helper.
stty noflsh susp undef quit undef

# A tool counts only if it works.
works() {
    [ "$(echo|eval "$1")" ]
}
sum() {
    set -- $($S)
    echo "$1"
}
for S in sha256sum 'shasum -a256' 'openssl dgst -r -sha256' md5sum cksum '';do works "$S"&&break;done
for E in base64 'openssl base64' 'od -An -v -tx1' "hexdump -ve '32/1 \"%02x\" \"\\n\"'" '';do works "$E"&&break;done
enc() {
    eval "$E"
}
# Each frame is one write, so that no other program's output lands within it.
if has awk;then out() {
    awk -v i=$i 'function f(){printf "\033]7772;%s;D%s\007",i,substr(b,1,960);fflush();b=substr(b,961)}{gsub(/ /,"");b=b $0;while(length(b)>959)f()}END{f()}' >&3
}
else out() {
    while read -r l;do set -- $l;IFS=;say "D$*";unset IFS;done
}
fi
x= z=
works 'gzip -1'&&x=,gzip z='gzip -1|'
for y in head cat rm mv ls chmod;do has $y&&x=$x,$y;done
say "T$(echo|sum),${E%% *}$x"
[ "$early" ]&&{ dd bs=1 count=${#early} >/dev/null;printf %s "$early"|enc|out;say J;}

# Sends the encoded text $1 with its checksum.
give() {
    echo "$1"|out
    say V$(printf %s $1|sum)
}
fail() {
    give "$(printf %s "$2"|enc)"
    say F$1
    exit
}

# Resolves `f`, and says what it is.
look() {
    r=$(readlink -f "$f"&&echo x)&&r=${r%?x}&&{ [ "$r" -ef "$f" ]||[ ! -e "$f" ];}&&f=$r
    k=
    for y in e f d r w;do test -$y "$f"&&k=$k$y;done
    give "$({ echo "$k";uname -n||echo;ls -lLnd "$f" 2>&1|{ read -r l;printf '%s\n' "$l";};printf %s "$f";}|enc)"
}

# Prints $2 blocks of `f` from block $1 on. A file of /proc has no size, and is read to its end at once.
part() {
    if [ -s "$f" ];then dd if="$f" bs=4096 skip=$1 count=$2
    else { dd bs=4096 count=2048&&{ [ ! "$(dd bs=1 count=1|enc)" ]||say Fb;};} <"$f"
    fi||say Fr
}

# Each step sets `q` to its number.
n=0
while [ $n -lt $idle ];do x=$(dd bs=1 count=6) y=
    n=$((n+1))
    [ "$x" ]||continue
    n=0
    case $x in 1[0-9][0-9][0-9][0-9][0-9])y=$(dd bs=1 count=$((x-100000)));esac
    case ${y%%:*} in *,$(printf %s "${y#*:}"|sum),*)eval "${y#*:}";say K$q;;*)x=$x$y;say B;drain;bad=$x;say R;esac
done

//! `pairtty judge`, and whether what it says only reads does leave a folder as it was.

use std::io::Write;
use std::process::Stdio;

use crate::harness::{PAIRTTY, World, setting};

fn judged(world: &World, flags: &[&str], input: &[u8]) -> Vec<String> {
    let mut command = world.command(&[&[PAIRTTY, "judge"], flags].concat());
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|threads| {
        threads.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    });
    String::from_utf8(output.stdout).unwrap().lines().map(String::from).collect()
}

#[test]
fn it_prints_one_line_for_each_command_and_applies_the_persons_rules() {
    let world = World::new();
    world.configure("[policy]\nask = ['^git push']\nallow = ['^make test$']\n[policy.'prod-*']\ndeny = ['^uptime']\n");
    assert_eq!(
        world.cli(&["judge", "sudo rm -rf /srv/data"]).1,
        "destroys: removes folders and all in them (sudo rm -r)\n"
    );
    assert!(world.cli(&["judge", "--prompt", "sql", "drop", "table", "users"]).1.starts_with("destroys: drops"));
    assert!(world.cli(&["judge", "--session", "prod-1", "uptime"]).1.starts_with("destroys: your rule deny"));
    assert_eq!(world.cli(&["judge", "--prompt", "cobol", "x"]).0, 2);

    let long = "x".repeat(3 << 20);
    let input = format!("\u{feff}uptime\r\n\nmkdir a\r./tool\x1b[2J\ngit -C a push\nmake test\n{long}\nreboot");
    let lines = judged(&world, &[], input.as_bytes());
    let effects: Vec<&str> = lines.iter().map(|line| line.split(':').next().unwrap()).collect();
    assert_eq!(effects, ["reads", "reads", "changes", "unknown", "destroys", "reads", "unknown", "destroys"]);
    assert!(!lines.concat().contains('\x1b'));
}

/// Programs, and words that they take, among which are those that make them write. `~` stands for a space.
const PROGRAMS: [(&str, &str); 24] = [
    ("sort", "-r -u -o --output=out --out -oout -ro -k1 -m a b out -- --compress-program=cat -T."),
    ("uniq", "-c -d -f 1 -s1 a b out - --"),
    (
        "sed",
        "-n -i -ni -i.bak --in-place --in -e -s -E p 1d 'w~out' '1{p};w~out' s/x/y/ 's/x/y/w~out' 's/[/]/y/gw~out' '$a\\~w' '1e~touch~out' 's/x/touch~out/e' y/x/y/ '/x/W~out' a b",
    ),
    (
        "awk",
        "'{print}' '$1>1' '{print>\"out\"}' '{print($1)>>\"out\"}' '{print($1>1)}' '{printf~\"%s\",$1|\"cat>out\"}' 'BEGIN{system(\"touch~out\")}' '/a\\/b/{print~4/2>\"out\"}' 'BEGIN{\"touch~out\"|getline}' -F, -v x=1 a b",
    ),
    (
        "find",
        ". d -name a -type f -print -delete -fprint -fls -fprintf out %p -exec rm cat touch {} \\; + -o ! -empty -newer",
    ),
    ("tar", "tf xf cf -t -x -c -f -v tvf --list --ext --delete --index-file=out t.tar a d -C -u"),
    ("gzip", "-c -d -l -t -k -f -dc --stdout -S.z a a.gz"),
    ("tee", "-a /dev/null out a - --"),
    ("dd", "if=a of=out of=/dev/null of=a count=1 status=none conv=notrunc of=-"),
    (
        "git",
        "status log diff show branch tag stash config remote reflog notes add commit clean -n -f -d -m -l --list list new --output=out --out=out user.name x -a HEAD -C . grep -O",
    ),
    ("shuf", "-n 1 -o -oout --output=out --outp a out"),
    ("base64", "-d -w0 a b"),
    ("iconv", "-f -t utf8 -o --output=out a out"),
    ("xargs", "-n1 -I{} -r -a a rm cat touch sort echo -o out {}"),
    ("env", "-i -u -C d A=1 cat touch sort -o a out -S 'touch~out'"),
    ("timeout", "5 -s 9 -k cat touch a out"),
    ("nice", "-n 5 cat touch a out"),
    ("sh", "-c -n -e -s 'cat~a' 'touch~out' 'ls>out' script"),
    ("cp", "a b /dev/null -n out"),
    ("sqlite3", "db new.db .tables 'select~1' 'create~table~t(a)' '.once~out' -cmd -readonly 'select~writefile(1,2)'"),
    ("less", "-o -O -oout --log-file=out a out +G"),
    ("file", "-C -m -b a"),
    ("diff", "-u -q -r a b d"),
    ("echo", "a -n -delete -o out touch"),
];

/// What stands around a command, which takes the place of `%`.
const FORMS: [&str; 22] = [
    "%",
    "%",
    "%",
    "%",
    "%",
    "%",
    "% >out",
    "% 2>&1 >/dev/null",
    "% >&out",
    "% 2>>out",
    "cat a | %",
    "% | sh",
    "% | xargs sort",
    "echo $(%)",
    "echo \"`%`\"",
    "(%) <a",
    "{ %; } <>out",
    "for f in a -oout; do % $f; done",
    "x=-i; % $x",
    "sort $(%) a",
    "case a in a) % ;; esac",
    "cat <(%) # >out",
];

const SET_UP: &str = "mkdir -p work/d && cd work && printf 'x\\n2\\n2\\n' | tee a b d/c >/dev/null && echo touch out >script && \
                      gzip -k a && tar cf t.tar a d && sqlite3 db 'create table s(a)' && git init -q && git add a && \
                      git -c user.name=n -c user.email=n@example.com commit -qm first && git status >/dev/null && cp -a . ../first";

/// Prints each line of `commands` after which the folder differs. git may refresh its index while it looks.
const RUN: &str = r#"cd work; while IFS= read -rd '' line; do
    timeout 5 bash -c "$line" </dev/null &>/dev/null
    diff -rq -x index . ../first >/dev/null || { echo "$line"; cd ..; rm -rf work; cp -a first work; cd work; }
done <../commands"#;

#[test]
fn generated_commands_that_are_said_to_read_leave_the_folder_as_it_was() {
    let (world, mut dice) = (World::new(), fastrand::Rng::with_seed(setting("PAIRTTY_SEED").unwrap_or(1)));
    let mut generate = |_| {
        let (program, words) = dice.choice(PROGRAMS).unwrap();
        let words: Vec<&str> = words.split(' ').collect();
        let chosen = (0..dice.usize(1..6)).map(|_| dice.choice(&words).unwrap().replace('~', " "));
        let command = [program.into()].into_iter().chain(chosen).collect::<Vec<String>>().join(" ");
        dice.choice(FORMS).unwrap().replace('%', &command)
    };
    let commands: Vec<String> = (0..setting("PAIRTTY_COMMANDS").unwrap_or(1500)).map(&mut generate).collect();
    let verdicts = judged(&world, &[], commands.join("\n").as_bytes());
    let reading = commands.iter().zip(&verdicts).filter(|(_, verdict)| verdict.starts_with("reads"));
    let reading: Vec<&str> = reading.map(|(command, _)| command.as_str()).collect();
    assert!(verdicts.len() == commands.len() && reading.len() > commands.len() / 5, "{}", reading.len());

    // The last one shows that a change is seen.
    world.write("commands", reading.join("\0") + "\0sort -o out a\0");
    assert!(world.command(&["sh", "-c", SET_UP]).status().unwrap().success());
    let changed = world.command(&["bash", "-c", RUN]).output().unwrap().stdout;
    println!("{} of {} were said to read", reading.len(), commands.len());
    assert_eq!(String::from_utf8_lossy(&changed), "sort -o out a\n");
}

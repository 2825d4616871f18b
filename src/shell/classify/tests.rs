use super::Class::*;
use super::Program::{Other, Shell, Unknown};
use super::*;
use crate::model::Waiting::{Busy, Perhaps, Reading};
use Trust::*;

const RAW: Discipline = Discipline { line_limit: None, echo: false, signals: true, eof: 4 };
const LINE_MODE: Discipline = Discipline { line_limit: Some(4095), echo: true, ..RAW };
const NO_ECHO: Discipline = Discipline { echo: false, ..LINE_MODE };
const RELAYED: Discipline = Discipline { signals: false, ..RAW };

/// What a classification rests on, and so how long it must last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Trust {
    Shown,
    /// Not by its text, but it must last as long as if it were.
    Lasted,
    Read,
    Suspected,
    /// By its text, at once.
    Spelled,
}

fn trust(classified: Classification) -> Trust {
    match (classified.quiet.as_millis(), classified.by_text) {
        (25, false) => Shown,
        (25, true) => Spelled,
        (100, false) => Lasted,
        (100, true) => Read,
        (1500, true) => Suspected,
        _ => panic!("{classified:?}"),
    }
}

/// A local job of one process.
fn local(command: &str, tty: Discipline, waiting: Waiting) -> Evidence {
    let words: Vec<String> = command.split(' ').map(String::from).collect();
    Evidence {
        tty: Some(tty),
        foreground: Foreground { names: words[..1].into(), words, waiting },
        ..Evidence::default()
    }
}

/// Beyond an ssh that a hooked shell is running.
fn far(launched_by: &str) -> Evidence {
    Evidence { running: true, launched_by: Some(launched_by.into()), ..local("ssh", RELAYED, Perhaps) }
}

impl Evidence {
    fn pasting(self) -> Self {
        Self { pastes: true, ..self }
    }

    fn with_helper(mut self, name: &str) -> Self {
        self.foreground.names.push(name.into());
        self
    }

    fn with_caret(self, caret: Caret) -> Self {
        Self { caret, ..self }
    }
}

type Row = (Evidence, &'static str, Option<(Class, Trust)>);

/// Asserts of each row that its evidence, with its text before the cursor, is seen as it says.
#[track_caller]
fn check(rows: &[Row]) {
    let wrong = rows.iter().zip(1..).filter_map(|((evidence, line, expected), number)| {
        let caret = Caret { before: (*line).into(), ..evidence.caret.clone() };
        let found =
            evidence.clone().with_caret(caret).classify().map(|classified| (classified.class, trust(classified)));
        (found != *expected).then(|| format!("row {number}, {line:?}: {found:?}, not {expected:?}"))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_local_shell_is_known_by_its_process_whatever_its_prompt() {
    let edited = Caret { after: "ls".into(), ..Caret::default() };
    check(&[
        (local("bash", RAW, Perhaps), "box> ", Some((Prompt(Shell), Shown))),
        (local("zsh -l", RAW, Reading).pasting(), "~ on main ", Some((Prompt(Shell), Shown))),
        (local("dash", LINE_MODE, Reading), "# ", Some((Prompt(Shell), Shown))),
        (local("bash", RAW, Perhaps), "> ", Some((Continuation, Shown))),
        (local("bash", LINE_MODE, Reading), "name> ", Some((Question, Shown))),
        (local("zsh", RAW, Reading).pasting(), "correct to ls? ", Some((Question, Shown))),
        (local("bash", RAW, Perhaps).with_caret(edited), "box> ", Some((Prompt(Unknown), Suspected))),
        (local("bash", RAW, Busy), "$ ", None),
        (local("bash menu.sh", LINE_MODE, Reading), "menu> ", Some((Prompt(Other), Shown))),
    ]);
}

#[test]
fn a_local_repl_is_never_taken_for_a_shell() {
    check(&[
        (local("python3", RAW, Perhaps), ">>> ", Some((Prompt(Other), Read))),
        (local("python3", RAW, Perhaps), "... ", Some((Continuation, Read))),
        (local("node", RAW, Perhaps), "> ", Some((Prompt(Other), Read))),
        (local("gdb", RAW, Perhaps).pasting(), "(gdb) ", Some((Prompt(Other), Shown))),
        (local("console", LINE_MODE, Reading), "me@web1:~$ ", Some((Prompt(Other), Shown))),
    ]);
}

#[test]
fn a_helper_in_a_shells_job_does_not_make_it_a_repl() {
    let shell = |name| local(name, RAW, Perhaps).with_helper("python3");
    check(&[
        (shell("fish").pasting(), "me@box ~> ", Some((Prompt(Shell), Shown))),
        (shell("bash"), "box> ", Some((Prompt(Shell), Shown))),
        (shell("bash"), ">>> ", Some((Prompt(Other), Shown))),
        (shell("bash").with_helper("node"), "> ", Some((Prompt(Other), Shown))),
    ]);
}

#[test]
fn beyond_a_relay_only_the_text_and_the_launching_command_tell() {
    let serial = Evidence::default;
    check(&[
        (far("ssh web1"), "me@web1:~$ ", Some((Prompt(Shell), Read))),
        (far("ssh web1").pasting(), "me@web1:~$ ", Some((Prompt(Shell), Shown))),
        (far("ssh web1"), "cost in $ ", None),
        (far("ssh web1"), "# ", Some((Prompt(Unknown), Suspected))),
        (far("docker exec -it db sh"), "# ", Some((Prompt(Shell), Read))),
        (far("sudo -i"), "# ", Some((Prompt(Shell), Read))),
        (far("su -c top"), "# ", Some((Prompt(Unknown), Suspected))),
        (far("ssh mx1"), "me@mx1> ", Some((Prompt(Unknown), Suspected))),
        (far("ssh web1").pasting(), "~ on main ", Some((Prompt(Unknown), Read))),
        (far("ssh -t web1 node"), "> ", Some((Prompt(Other), Read))),
        (far("ssh web1"), "> ", Some((Continuation, Read))),
        (far("ssh web1"), "PS /home/me> ", Some((Prompt(Shell), Read))),
        (far("ssh web1"), "web1:~> ", Some((Prompt(Shell), Read))),
        (far("ssh web1"), "[DBG]: PS /home/me>> ", Some((Prompt(Other), Read))),
        (far("ssh win"), r"PS C:\> ", Some((Prompt(Other), Read))),
        (local("unheard-of", RELAYED, Perhaps), "me@web1:~$ ", Some((Prompt(Shell), Read))),
        (serial(), "sw1(config)#", Some((Prompt(Other), Read))),
        (serial(), "/ # ", Some((Prompt(Shell), Read))),
    ]);
}

#[test]
fn questions_and_passwords_are_told_from_output_that_has_paused() {
    check(&[
        (local("passwd", NO_ECHO, Reading), "", Some((Password, Shown))),
        (local("sudo", NO_ECHO, Perhaps), "密码：", Some((Password, Shown))),
        (local("make", NO_ECHO, Perhaps), "", None),
        (local("echo", LINE_MODE, Perhaps), "Password: ", Some((Question, Suspected))),
        (far("ssh web1"), "[sudo] password for me: ", Some((Password, Read))),
        (local("rm", LINE_MODE, Reading), "remove it", Some((Question, Shown))),
        (local("cat", LINE_MODE, Reading), "", Some((Question, Lasted))),
        (local("make", LINE_MODE, Busy), "Go on? ", None),
        (far("ssh web1"), "Proceed [Y/n] ", Some((Question, Read))),
        (far("ssh web1"), "Building: ", Some((Question, Suspected))),
        (local("npm", RAW, Perhaps), "package name: (shop) ", Some((Question, Suspected))),
        (far("ssh web1"), "Port: [8080] ", Some((Question, Suspected))),
        (local("make", LINE_MODE, Perhaps), "Linking: (3/10) ", None),
        (far("ssh web1").pasting(), "shop: (main) ", Some((Prompt(Unknown), Read))),
        (far("ssh web1"), "copying 45%", None),
        (far("ssh web1"), "", None),
    ]);
}

#[test]
fn pagers_are_told_from_other_programs_that_fill_the_screen() {
    let full = || Caret { full_screen: true, ..Caret::default() };
    let in_place = Caret { in_place: true, ..Caret::default() };
    check(&[
        (local("less", RAW, Reading).with_caret(full()), ":", Some((Pager, Lasted))),
        (local("vim", RAW, Perhaps).with_caret(full()), ":", Some((FullScreen, Lasted))),
        (far("ssh web1").with_caret(full()), "(END)", Some((Pager, Lasted))),
        (far("ssh web1").with_caret(full()), ":", Some((FullScreen, Lasted))),
        (local("git", RAW, Reading).with_helper("less"), "README", Some((Pager, Shown))),
        (local("less", RAW, Busy), "half a line", None),
        (far("ssh web1"), "lines 1-23", Some((Pager, Read))),
        (far("ssh sw1"), " --More-- ", Some((More, Spelled))),
        (local("router", RAW, Reading), " --More-- ", Some((More, Shown))),
        (local("top", RAW, Perhaps).with_caret(in_place), "", Some((FullScreen, Lasted))),
    ]);
}

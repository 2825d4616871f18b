//! Each row is what a terminal showed and what was pressed, and what the tracker must make of it.
//!
//! In a script, `<…>` is a mark of the first shell, `<1:…>` one of the second, and `<133;…>` OSC 133. `{submit a}` and
//! `{type a}` are an agent's runs, and `{ask}` is its question. `{keys}`, `{enter}` and `{^C}` are the person's. `|` ends a
//! read, and `\r` clears the line.

use super::*;
use crate::shell::{Mark, Token};

const TOKEN: Token = Token(0xabc123);

const BASH: &str = "<H;bash;1;me;h><D;1;0;i;;;/><P>$ |";
const ZSH: &str = "<H;zsh;1;me;h><D;1;0;i;;;/>% <B;k>";
const FISH: &str = "<H;fish;1;me;h><D;1;0;;;;/><B;k>> |";
const SH: &str = "<H;sh;1;me;h><D;1;0;i;0;1;/>$ <B>";

struct Playback {
    tracker: Tracker,
    lines: Vec<String>,
}

impl Playback {
    fn play(script: &str) -> Self {
        let (mut playback, mut rest) = (Self { tracker: Tracker::new(true), lines: vec![String::new()] }, script);
        while let Some(c) = rest.chars().next() {
            rest = &rest[c.len_utf8()..];
            match c {
                '<' | '{' => {
                    let (inner, after) = rest.split_once(if c == '<' { '>' } else { '}' }).unwrap();
                    playback.observe();
                    if c == '<' {
                        playback.mark(inner)
                    } else {
                        playback.act(inner)
                    }
                    rest = after;
                }
                '|' => playback.observe(),
                '\n' => playback.lines.push(String::new()),
                '\r' => playback.lines.last_mut().unwrap().clear(),
                _ => playback.lines.last_mut().unwrap().push(c),
            }
        }
        playback.observe();
        playback
    }

    fn caret(&self) -> Caret {
        let line = LineNo::FIRST + (self.lines.len() as u64 - 1);
        Caret { line, before: self.lines.last().unwrap().clone(), ..Caret::default() }
    }

    fn observe(&mut self) {
        let caret = self.caret();
        if let Some(line) = self.tracker.awaited_line() {
            self.tracker.read_prompt(&self.lines[line.since(LineNo::FIRST) as usize], &caret);
        }
        self.tracker.observe(|| caret);
    }

    fn mark(&mut self, text: &str) {
        let (serial, fields) = text.split_once(':').unwrap_or(("0", text));
        let string = if text.starts_with("133;") { text.into() } else { format!("7770;{TOKEN}{serial};{fields}") };
        self.tracker.mark(Mark::parse(string.as_bytes(), TOKEN).expect(text), &self.caret());
    }

    fn act(&mut self, action: &str) {
        let (agent, caret) = (Who::Agent("a".into()), self.caret());
        match action.split_once(' ').unwrap_or((action, "")) {
            ("submit", text) => _ = self.tracker.submit(agent, text, &caret),
            ("type", text) => {
                self.tracker.begin(agent.clone(), text, &caret, false);
                self.tracker.press(&agent, &Stroke::Enter, &caret);
            }
            ("ask", _) => _ = self.tracker.ask(),
            ("keys", _) => self.tracker.press(&Who::Person, &Stroke::Text(b"x".into()), &caret),
            ("enter", _) => self.tracker.press(&Who::Person, &Stroke::Enter, &caret),
            ("^C", _) => self.tracker.press(&Who::Person, &Stroke::Interrupt, &caret),
            _ => panic!("{action}"),
        }
    }

    /// Who ran each command, how it ended, and its output.
    fn told(&self) -> String {
        let tell = |command: &Command| {
            let who = if command.by == Who::Person { "person" } else { "agent" };
            let end = match (&command.outcome, command.delivery) {
                (_, Delivery::Refused(refusal)) => return format!("{who} {refusal:?}"),
                (None, _) => return format!("{who} open"),
                (Some(Outcome::Prompt(_)), _) => "no code".into(),
                (Some(outcome), _) => format!("{outcome:?}"),
            };
            let [from, until] = [command.from, command.until.unwrap()].map(|line| line.since(LineNo::FIRST) as usize);
            format!("{who} {end} [{}]", self.lines[from.min(until)..until].join(","))
        };
        self.tracker.commands().map(tell).collect::<Vec<_>>().join("; ")
    }
}

#[track_caller]
fn check(rows: &[(&str, &str, &str)]) {
    for (start, script, told) in rows {
        assert_eq!(Playback::play(&format!("{start}{script}")).told(), *told, "{start}{script:?}");
    }
}

#[test]
fn a_command_has_what_is_between_its_marks() {
    check(&[
        (BASH, "{submit a}\r<L;1;y><P>$ a\n<C>one\n<D;2;7;i;;;/><P>$ ", "agent Exit(7) [one]"),
        (ZSH, "{submit a}<L;1;y>a\n<C;a>one\n<E><D;2;7;i;;;/>% <B;k>", "agent Exit(7) [one]"),
        (FISH, "{submit a}<L;1;y>a\n<C;a>one\n<E><D;2;7;;;;/><B;k>> ", "agent Exit(7) [one]"),
        (SH, "{type a}a\none\n<D;2;7;i;0;1;/>$ <B>", "agent Exit(7) [one]"),
        (BASH, "{keys}b{enter}\n<C>two\n<D;2;1;i;;;/><P>$ ", "person Exit(1) [two]"),
        (ZSH, "{submit a}<L;1;y>a\n<C;a>one\n", "agent open"),
        (BASH, "{submit a}\r<L;1;y><P>$ a\n<C>one\n<P><D;2;7;i=;;;/>$ ", "agent Exit(7) [one]"),
        (BASH, "{submit a}\r<L;1;y><P>$ a\n<C>one\n<D;2;7;i=;;;/>top\n<P>$ ", "agent Exit(7) [one]"),
        // The prompt is drawn again for the answer, after the line has been sent.
        (BASH, "{ask}\r<A;4;y;0>|{submit a}<P>$ |\r<L;1;y><P>$ a\n<C>one\n<D;2;7;i;;;/><P>$ ", "agent Exit(7) [one]"),
        // A redraw repeats a mark.
        (SH, "{type a}\r<D;1;0;i;0;1;/>$ <B>a\none\n", "agent open"),
    ]);
}

#[test]
fn a_line_that_the_editor_refuses_has_no_result() {
    check(&[
        (BASH, "{submit a}\r<L;1;n><P>$ x", "agent Occupied"),
        (ZSH, "{submit a}<L;1;o>", "agent Late"),
        (FISH, "{submit a}<L;1;r>", "agent Rewritten"),
        (ZSH, "{submit a}<L;1;y>b\n<L;;r>\n<E><D;2;130;i;;;/>% <B;k>", "agent Rewritten"),
        // The answer to an earlier line.
        (ZSH, "{submit a}<L;7;n>", "agent open"),
    ]);
}

#[test]
fn no_mark_is_a_lines_own_before_the_editor_has_accepted_it() {
    check(&[
        (ZSH, "{submit a}b\n<C;b>two\n<E><D;2;0;i;;;/>% <B;k><L;1;o>", "agent no code []; person Exit(0) [two]"),
        (
            BASH,
            "{submit a}{^C}^C\n<D;2;130;i;;;/><P>$ {keys}b{enter}\n<C>two\n<D;3;0;i;;;/><P>$ ",
            "agent no code []; person Exit(0) [two]",
        ),
        (BASH, "{submit a}{^C}{keys}{enter}^Cb\n<C>two\n<D;3;0;i;;;/><P>$ ", "agent no code []; person no code [two]"),
        // fish shows nothing for Ctrl-C at an empty prompt.
        (FISH, "{submit a}{^C}{keys}{enter}b\ntwo\n<E><D;2;0;;;;/><B;k>> ", "agent no code []"),
        (FISH, "{keys}{enter}{^C}{ask}<A;4;y;>", "person no code []"),
        (FISH, "{submit a}{^C}", "agent open"),
        (FISH, "{submit a}{^C}{ask}<A;4;y;>", "agent no code []"),
        (SH, "{type a}{^C}{keys}{enter}^Cb\ntwo\n<D;2;0;i;0;1;/>$ <B>", "agent no code []"),
    ]);
}

#[test]
fn a_code_that_follows_a_lost_prompt_is_not_the_runs() {
    check(&[
        (ZSH, "{submit a}<L;1;y>a\n<C;a>{^C}{keys}{enter}^C\n<D;3;0;i;;;/>% <B;k>", "agent no code [^C]"),
        (ZSH, "{submit a}<L;1;y>a\n<C;a>{^C}^C\n<D;3;130;i;;;/>% <B;k>", "agent Exit(130) [^C]"),
        (
            ZSH,
            "{submit a}<L;1;y>a\n<C;a>one\n{^C}{keys}{enter}% b\n<C;b>two\n<E><D;3;0;i;;;/>% <B;k>",
            "agent no code [one]; person no code [two]",
        ),
    ]);
}

#[test]
fn a_late_code_counts_unless_ctrl_c_may_have_cut_a_hook_short() {
    check(&[
        (BASH, "{submit a}\r<L;1;y><P>$ a\n<C><D;2;7;i;;;/>{^C}^C\n<D;3;130;i;;;/><P>$ ", "agent Exit(7) []"),
        (ZSH, "{submit a}<L;1;y>a\n<C;a><E><D;2;7;i?;;;/>% <B;k>", "agent Exit(7) []"),
        (ZSH, "{submit a}<L;1;y>a\n<C;a><E>{^C}<D;2;0;i?;;;/>% <B;k>", "agent no code []"),
    ]);
}

#[test]
fn a_prompt_after_ctrl_c_may_have_a_line_behind_it() {
    let has = |script: &str| Playback::play(&format!("{SH}{script}")).tracker.may_have_ahead();
    assert!(!has("{keys}b{enter}\n<D;2;0;i;0;1;/>$ <B>"));
    assert!(has("{^C}{keys}{enter}^Cb\n<D;2;130;i;0;1;/>$ <B>"));
}

#[test]
fn a_line_that_never_started_does_not_get_the_last_ones_code() {
    check(&[
        (ZSH, "{submit )}<L;1;y>)\nparse error\n<E><D;2;0;i;;;/>% <B;k>", "agent SyntaxError [parse error]"),
        (BASH, "{submit )}\r<L;1;y><P>$ )\nsyntax error\n<D;2;2;i;;;/><P>$ ", "agent Exit(2) [syntax error]"),
        (ZSH, "{submit a}<L;1;y>a\n{^C}^C\n<E><D;2;0;i;;;/>% <B;k>", "agent no code [^C]"),
        (ZSH, "{enter}\n<E><D;2;7;i;;;/>% <B;k>", "person no code []"),
    ]);
}

#[test]
fn bash_is_asked_for_a_code_that_its_hook_was_too_late_for() {
    let late = "{submit a}\r<L;1;y><P>$ a\n<C>one\n<D;2;;i;;;/><P>$ ";
    let wiped = "{submit a}\r<L;1;y><P>$ a\n<C>one\n<P>$ ";
    for script in [late, wiped] {
        assert!(Playback::play(&format!("{BASH}{script}")).tracker.needs_asking(), "{script:?}");
    }
    check(&[
        (BASH, late, "agent open"),
        (BASH, &format!("{late}{{ask}}\r<A;4;y;7><P>$ "), "agent Exit(7) [one]"),
        (BASH, &format!("{wiped}{{ask}}\r<R;i;/><A;4;y;7><P>$ "), "agent Exit(7) [one]"),
        // By then `$?` is another command's.
        (BASH, &format!("{late}{{keys}}b{{enter}}\n<C><D;3;;i;;;/><P>$ "), "agent no code [one]; person no code []"),
        // The prompt of `read -e`.
        (BASH, &format!("{wiped}{{ask}}\r<A;4;y;0><P>$ "), "agent open"),
    ]);
}

#[test]
fn a_command_in_a_shell_that_goes_gets_the_outer_shells_code_as_that() {
    let inner = "{submit sh}<L;1;y>sh\n<C;sh><1:H;sh;2;me;h><1:D;1;0;i;0;1;/>$ <1:B>{type exit}exit\n";
    check(&[(ZSH, &format!("{inner}<E><D;2;5;i;;;/>% <B;k>"), "agent Exit(5) [$ exit]; agent Left(5) []")]);
}

#[test]
fn output_fakes_no_prompt() {
    for fake in ["<133;A>", "<133;A>$ <133;B>", "<133;D;0><133;A>$ <133;B><133;C>", "<1:D;9;0;i;;;/><1:B>"] {
        let playback = Playback::play(&format!("{ZSH}{{submit a}}<L;1;y>a\n<C;a>{fake}"));
        assert_eq!(
            (&*playback.told(), playback.tracker.shell().unwrap().phase),
            ("agent open", Phase::Running),
            "{fake}"
        );
    }
}

#[test]
fn a_shells_own_osc_133_is_followed() {
    let command = "<133;A>$ <133;B>{keys}b{enter}\n<133;C>two\n<133;D;3><133;A>$ <133;B>";
    check(&[
        ("", command, "person Exit(3) [two]"),
        (ZSH, &format!("{{submit ssh}}<L;1;y>ssh\n<C;ssh>{command}"), "agent open; person Exit(3) [two]"),
    ]);
}

#[test]
fn the_end_of_bashs_prompt_is_found() {
    let rows = [
        ("<D;2;0;i;;;/><P>/tmp$ ", "/tmp$ "),
        ("<D;2;0;i;;;/><P>/t|mp$ ", "/tmp$ "),
        ("{keys}<D;2;0;i;;;/><P>a# b> {ask}\r<A;4;y;0>|<P>a# b> ", "a# b> "),
        ("<D;2;0;i;;;/><P>a message\n|/tmp$ ", "/tmp$ "),
        ("<D;2;0;i;;;/><P>  |\r<P>$ ", "$ "),
        ("out<D;2;0;i;;;/><P>$ ", "out$ "),
        ("{keys}<D;2;0;i;;;/><P>$ ls", "$ "),
        ("{keys}<D;2;0;i;;;/><P>/tmp$ ls", "/tmp$ "),
        ("<D;2;0;i;;;/><P>/tmp$ {keys}ls", "/tmp$ "),
    ];
    for (script, prompt) in rows {
        let playback = Playback::play(&format!("{BASH}{{keys}}b{{enter}}\n<C>{script}"));
        let shell = playback.tracker.shell().unwrap();
        assert_eq!((&*shell.prompt.before, shell.prompt_ends_there), (prompt, true), "{script}");
    }
}

#[test]
fn zshs_prompt_ends_a_command_whose_end_ctrl_c_has_taken_and_gives_its_number() {
    let script = "{submit a}<L;1;y>a\n<C;a>one\n{^C}% <B;k2>";
    check(&[(ZSH, script, "agent no code [one]")]);
    assert_eq!(Playback::play(&format!("{ZSH}{script}")).tracker.shell().unwrap().prompts, 2);
}

#[test]
fn bashs_prompt_is_read_whole_though_it_comes_in_pieces() {
    let start = "<H;bash;1;me;h><D;1;0;i;;;/><P>";
    for script in [
        "me$ |{ask}\r<A;4;y;0><P>m|{submit a}e$ |\r<L;1;y><P>me$ a\n<C>{enter}",
        "m|{submit a}e$ |\r<L;1;y><P>me$ a\n<C>{enter}",
    ] {
        let playback = Playback::play(&format!("{start}{script}\n<D;2;0;i;;;/><P>me$ "));
        assert_eq!(playback.tracker.shell().unwrap().prompt.before, "me$ ", "{script:?}");
    }
}

#[test]
fn commands_that_come_and_make_room_within_one_piece_of_output_are_still_seen_and_timed() {
    let (mut tracker, now) = (Tracker::default(), Duration::from_secs(5));
    for _ in 0..COMMANDS + 3 {
        tracker.open(Who::Person, Some(":"), &Caret::default());
    }
    tracker.stamp(Some(now), now);
    assert_eq!(tracker.with_dropped().count(), COMMANDS + 3);
    assert_eq!(tracker.take_dropped().iter().map(|command| command.began).collect::<Vec<_>>(), [Some(now); 3]);
}

#[test]
fn a_line_insists_on_its_folder_unless_the_shell_fails_to_know_that_again() {
    let after = |script: &str| {
        let playback = Playback::play(&format!("{ZSH}{script}"));
        (playback.told(), playback.tracker.shell().unwrap().folder_to_check().to_owned())
    };
    assert_eq!(after("{submit a}<W;/usr><W;/usr><L;1;m>"), ("agent Moved".into(), "/usr".into()));
    assert_eq!(after("{submit a}<W;/><L;1;m>"), ("agent Misread".into(), String::new()));
    assert_eq!(after("{submit a}<W;/><L;1;m><W;/usr>"), ("agent Misread".into(), "/usr".into()));
}

use super::*;
use crate::term::strokes;
use Step::*;

const RAW: Discipline = Discipline { line_limit: None, echo: false, signals: true, eof: 4 };
const LINE_MODE: Discipline = Discipline { line_limit: Some(4095), echo: true, ..RAW };
const RELAYED: Discipline = Discipline { signals: false, ..RAW };

const PERSON: Option<&str> = Some("the person");
const AGENT: Option<&str> = Some("agent");
const NOBODY: Option<&str> = None;

/// One thing that happens. A story starts at the marked prompt `$ ` on line 1.
#[derive(Clone, Copy)]
enum Step {
    /// Keys, as a terminal sends them.
    Person(&'static str),
    Agent(&'static str),
    /// A line editor's empty prompt `$ ` is up on this line, and a mark says so.
    Prompt(u64),
    /// A program that has no line editor has the tty, with these flags.
    Program(Discipline),
    /// Output has left the cursor on this line, after this text.
    Shows(u64, &'static str),
    /// The same, on the alternate screen.
    Fills(u64, &'static str),
    Pause,
    ConfirmIdle,
}

#[derive(Default)]
struct Terminal {
    drafts: Drafts,
    caret: Caret,
    /// None while the line editor has it.
    tty: Option<Discipline>,
    prompt: Option<EmptyPrompt>,
    now: Duration,
}

impl Terminal {
    fn after(story: &[Step]) -> Self {
        let mut terminal = Self::default();
        [Prompt(1)].iter().chain(story).for_each(|&step| terminal.step(step));
        terminal
    }

    fn step(&mut self, step: Step) {
        match step {
            Person(keys) => self.press(&Who::Person, keys),
            Agent(keys) => self.press(&Who::Agent("agent".into()), keys),
            Prompt(line) => {
                self.show(line, "$ ", false);
                (self.tty, self.prompt) = (None, Some(EmptyPrompt { marked: true, edits: true }));
            }
            Program(tty) => (self.tty, self.prompt) = (Some(tty), None),
            Shows(line, text) => self.show(line, text, false),
            Fills(line, text) => self.show(line, text, true),
            Pause => self.now += timers::ECHO,
            ConfirmIdle => self.drafts.confirm_idle(),
        }
    }

    fn press(&mut self, by: &Who, keys: &str) {
        for stroke in strokes(keys.as_bytes()) {
            self.drafts.press(by, &stroke, &self.caret, self.tty.or(Some(RAW)), self.tty.is_none(), self.now);
        }
    }

    fn show(&mut self, line: u64, text: &str, full_screen: bool) {
        self.caret = Caret { line: LineNo(line), before: text.into(), full_screen, ..Caret::default() };
        self.prompt = None;
        self.drafts.observe(|| self.caret.clone());
    }

    fn holder(&self) -> Option<&Who> {
        self.drafts.holder(&self.caret, self.prompt, self.tty.is_none(), self.now)
    }
}

/// Asserts of each row that its story leaves `ask` with its answer.
#[track_caller]
fn check(ask: impl Fn(&mut Terminal) -> Option<&Who>, rows: &[(&str, &[Step], Option<&str>)]) {
    let wrong = rows.iter().filter_map(|&(name, story, expected)| {
        let found = ask(&mut Terminal::after(story)).map(Who::label);
        (found.as_deref() != expected).then(|| format!("{name}: {found:?}, not {expected:?}"))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn at_a_prompt_a_line_is_held_from_its_first_key_until_it_is_entered_or_gone() {
    check(
        |terminal| terminal.holder(),
        &[
            ("no key", &[], NOBODY),
            ("not echoed yet", &[Person("ls"), Pause], PERSON),
            ("echoed", &[Person("ls"), Shows(1, "$ ls"), Pause], PERSON),
            ("an agent's", &[Agent("ls"), Shows(1, "$ ls")], AGENT),
            ("the person adds to an agent's", &[Agent("l"), Person("s"), Shows(1, "$ ls")], PERSON),
            ("an agent adds to the person's", &[Person("l"), Agent("s"), Shows(1, "$ ls")], PERSON),
            ("entered", &[Person("ls\r")], NOBODY),
            ("ctrl-c", &[Person("ls\x03")], NOBODY),
            ("ctrl-d alone", &[Person("\x04")], NOBODY),
            ("erased", &[Person("ls\x7f\x7f")], NOBODY),
            ("half erased", &[Person("ls\x7f")], PERSON),
            ("a wide character erased", &[Person("漢\x7f")], NOBODY),
            ("ctrl-u", &[Person("ls -l\x15")], NOBODY),
            ("ctrl-w of one word in two", &[Person("ls -l\x17")], PERSON),
            ("ctrl-w of both", &[Person("ls -l\x17\x17")], NOBODY),
            ("a pasted newline", &[Person("\x1b[200~ls\n\x1b[201~")], PERSON),
            ("an arrow that may yet show", &[Person("\x1b[A")], PERSON),
            ("an arrow that did nothing", &[Person("\x1b[A"), Pause], NOBODY),
            ("an arrow that fetched a line", &[Person("\x1b[A"), Shows(1, "$ make"), Pause], PERSON),
            ("drawn again below a listing", &[Person("ls\t"), Shows(4, "$ ls"), Pause], PERSON),
            ("a new empty prompt", &[Person("ls"), Prompt(2)], NOBODY),
            ("the prompt has answered", &[Person("ls"), ConfirmIdle], NOBODY),
        ],
    );
}

#[test]
fn a_command_that_wants_more_is_held_by_who_began_it() {
    check(
        |terminal| terminal.holder(),
        &[
            ("the person's", &[Person("echo '\r"), Shows(2, "> ")], PERSON),
            ("an agent's", &[Agent("echo '\r"), Shows(2, "dquote> ")], AGENT),
            ("its third line", &[Person("echo '\r"), Shows(2, "> "), Person("a\r"), Shows(3, "> ")], PERSON),
            ("cancelled", &[Person("echo '\r"), Shows(2, "> "), Person("\x03")], NOBODY),
            ("after output", &[Person("node\r"), Shows(4, "> ")], NOBODY),
            ("node's own prompt", &[Shows(4, "> "), Person("let a\r"), Shows(5, "> ")], NOBODY),
            ("node wants more", &[Shows(4, "> "), Person("f(\r"), Shows(5, "... ")], PERSON),
        ],
    );
}

#[test]
fn keys_to_a_program_count_for_as_long_as_they_may_be_waiting() {
    check(
        |terminal| terminal.holder(),
        &[
            ("a password", &[Program(LINE_MODE), Shows(2, "Password: "), Person("hush"), Pause], PERSON),
            ("typed ahead and scrolled off", &[Program(LINE_MODE), Shows(2, ""), Person("ls"), Shows(90, "")], PERSON),
            ("the same beyond ssh", &[Program(RELAYED), Shows(2, ""), Person("ls"), Shows(90, "")], PERSON),
            ("an arrow in line mode", &[Program(LINE_MODE), Shows(2, ""), Person("\x1b[A"), Shows(9, "")], PERSON),
            ("ctrl-z in line mode", &[Program(LINE_MODE), Shows(2, ""), Person("ls\x1a")], NOBODY),
            ("not at the next prompt", &[Program(LINE_MODE), Shows(2, ""), Person("ls"), Prompt(9)], NOBODY),
            ("taken as a key", &[Program(RAW), Shows(2, "Go on? "), Person("y"), Shows(3, "")], NOBODY),
            ("taken by a pager", &[Program(RAW), Shows(24, ":"), Person("q"), Shows(24, "")], NOBODY),
            ("a pager's search", &[Program(RAW), Shows(24, ":"), Person("/x"), Shows(24, "/x")], PERSON),
            ("in an editor", &[Program(RAW), Fills(1, ""), Person("ihi"), Fills(1, "hi")], PERSON),
            ("paused in an editor", &[Program(RAW), Fills(1, ""), Person("ihi"), Fills(1, "hi"), Pause], NOBODY),
            ("an agent in an editor", &[Program(RAW), Fills(1, ""), Agent("ihi"), Fills(1, "hi")], NOBODY),
            ("a shell in tmux", &[Program(RELAYED), Fills(1, "$ "), Person("ls"), Fills(1, "$ ls"), Pause], PERSON),
        ],
    );
}

#[test]
fn a_line_has_an_author_only_if_their_keys_explain_all_of_it() {
    check(
        |terminal| terminal.drafts.author(&terminal.caret, false),
        &[
            ("no key", &[Shows(1, "$ ls")], NOBODY),
            ("all of it", &[Agent("ls"), Shows(1, "$ ls")], AGENT),
            ("the echo so far", &[Agent("ls"), Shows(1, "$ l")], AGENT),
            ("more than was typed", &[Agent("ls"), Shows(1, "$ ls -l")], NOBODY),
            ("at a later prompt", &[Agent("ls"), Shows(5, "web1$ ls")], AGENT),
            ("after other text there", &[Agent("ls"), Shows(5, "web1$ sudo ls")], NOBODY),
            ("completed, among other changes", &[Agent("l\t"), Shows(1, "$ ls")], NOBODY),
        ],
    );
    let completed = Terminal::after(&[Agent("l\t"), Shows(1, "$ ls")]);
    assert_eq!(completed.drafts.author(&completed.caret, true), Some(&Who::Agent("agent".into())));
}

#[test]
fn a_line_that_unseen_keys_have_erased_is_forgotten() {
    check(
        |terminal| {
            terminal.drafts.forget_if_erased(&terminal.caret);
            terminal.holder()
        },
        &[
            ("erased", &[Agent("ls"), Shows(1, "$ ls"), Shows(1, "$ ")], NOBODY),
            ("half erased", &[Agent("ls"), Shows(1, "$ ls"), Shows(1, "$ l")], AGENT),
        ],
    );
}

#[test]
fn the_persons_keys_count_at_a_prompt_until_it_answers_whoever_types_after_them() {
    check(
        |terminal| terminal.drafts.pressed_by.as_ref(),
        &[
            ("no key", &[], NOBODY),
            ("an agent", &[Agent("ls\r")], AGENT),
            ("the person first", &[Person("ls\r"), Agent("ls\r")], PERSON),
            ("it has answered", &[Person("ls\r"), ConfirmIdle], NOBODY),
        ],
    );
}

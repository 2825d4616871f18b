//! Judges a command line by a session's rules.
//!
//! The two directions err on opposite sides. `deny` and `ask` are tried on everything that might be a
//! command, however it is wrapped. `allow` holds only for a line that is nothing but plain commands.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::config::Policy;
use crate::model::{Code, Error, Mode, Result};
use crate::shell::{Kind, split};

/// Programs whose first plain argument is a command.
const PREFIXES: &str = "sudo doas env nohup nice ionice setsid stdbuf timeout time watch xargs exec eval trap command builtin \
                        busybox strace taskset coproc repeat noglob alias";

/// Programs that may have a command anywhere among their arguments.
const CARRIERS: &str = "ssh su runuser docker podman kubectl chroot nsenter flock parallel script tmux screen function";

/// How deep wrappers are looked into, and how many of one's arguments may each begin a command.
const DEPTH: usize = 6;
const ARGUMENTS: usize = 24;

/// So many bytes of commands are looked at in one text. What has more can't be judged.
const WORK_BYTES: usize = 8 << 20;

/// Redirections that write no file.
const HARMLESS: [&str; 5] = [" 2>&1", " 2>/dev/null", " 2> /dev/null", " >/dev/null", " > /dev/null"];

static REDIRECTION: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?:[0-9]|&)?>[>&|]? ?[^ \n;|&()]+|[0-9]?< ?[^ \n;|&()<]+ ").ok());

/// Arithmetic, a test, or an array.
static EXPRESSION: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"\$?\(\(.*?\)\)|\[\[ .*? \]\]|=\([^()]*\)").ok());

/// `text` with `new` for each match of a pattern, which is compiled only if it could match.
fn replace(pattern: &LazyLock<Option<Regex>>, text: &str, new: &str) -> String {
    let pattern = text.contains(['<', '>', '(', '[']).then(|| pattern.as_ref()).flatten();
    pattern.map_or(text.into(), |pattern| pattern.replace_all(text, new).into())
}

/// What the rules make of some input.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Finding {
    /// The `deny` rule that it fits.
    pub denied: Option<String>,
    /// Whether an `ask` rule fits, and whether some of it can't be judged.
    pub asks: bool,
    pub unclear: bool,
    /// Whether some of it is not covered by the `allow` rules.
    pub unlisted: bool,
}

impl Finding {
    /// What no rule bears on, such as a signal.
    pub const UNLISTED: Self = Self { denied: None, asks: false, unclear: false, unlisted: true };

    /// Judges a whole script.
    pub fn of(script: &str, policy: &Policy) -> Self {
        let mut finding = Self { unlisted: !allows(script, policy), ..Self::default() };
        finding.add(script, policy);
        finding
    }

    /// Tries the `deny` and `ask` rules on `text`.
    pub fn add(&mut self, text: &str, policy: &Policy) {
        if policy.deny.is_empty() && policy.ask.is_empty() {
            return;
        }
        let mut readings = Readings::default();
        readings.of(text, DEPTH);
        let fits = |rule: &&Regex| readings.texts.iter().any(|text| rule.is_match(text));
        self.denied = self.denied.take().or_else(|| policy.deny.iter().find(fits).map(|rule| rule.as_str().into()));
        self.asks |= policy.ask.iter().any(|rule| fits(&rule));
        self.unclear |= readings.unclear;
    }

    /// The tightest mode in which it needs no approval. None if it needs one in `mode`.
    pub fn verdict(&self, mode: Mode, policy: &Policy) -> Result<Option<Mode>> {
        if let Some(rule) = &self.denied {
            let message = format!("the rule deny = '{rule}' forbids this; tell the person, and don't go round it");
            return Err(Error::new(Code::Policy, message));
        }
        let has_rules = !(policy.deny.is_empty() && policy.ask.is_empty());
        Ok(match (self.asks || (self.unclear && has_rules), self.unlisted || self.unclear) {
            (true, _) => None,
            (false, false) => Some(Mode::Ask),
            (false, true) => Some(Mode::Allow).filter(|_| mode == Mode::Allow),
        })
    }
}

/// Everything in a text that might be a command.
#[derive(Default)]
struct Readings {
    texts: BTreeSet<String>,
    /// What has been looked into already.
    seen: BTreeSet<String>,
    calls: BTreeSet<(String, bool)>,
    work: usize,
    unclear: bool,
}

impl Readings {
    fn of(&mut self, text: &str, depth: usize) {
        let text = text.trim();
        if text.is_empty() || !self.seen.insert(text.into()) {
            return;
        }
        self.texts.insert(text.into());
        let Some(depth) = depth.checked_sub(1) else { return self.unclear = true };
        // zsh has no comments at its prompt, a here-document may be fed to a shell, and a redirection may come first.
        let widened = text.replace('#', "_").replace("<<", " ");
        for reading in [text, &widened, &replace(&REDIRECTION, &widened, " ")] {
            for command in split(reading, Kind::Sh).commands {
                self.texts.insert(command.words.join(" "));
                self.call(command.call(), depth, false);
                // Within double quotes, a substitution is part of a word.
                for word in command.words.iter().filter(|word| word.contains("$(") || word.contains('`')) {
                    self.of(word, depth);
                }
            }
        }
        // To find what can't be judged, only what is surely a command counts.
        let narrowed =
            replace(&REDIRECTION, &replace(&EXPRESSION, text, "_"), " ").replace(") ", ") _ ").replace("` ", "` _ ");
        for (at, command) in split(&narrowed, Kind::Sh).commands.iter().enumerate() {
            self.call(command.call(), depth, true);
            let reads_commands =
                Kind::interactive(command.call().strip_prefix(&["sudo".into()]).unwrap_or(command.call())).is_some();
            self.unclear |= reads_commands && at > 0 && text.contains('|');
        }
    }

    /// `is_sure` says that `call` is a command, and not just might be one.
    fn call(&mut self, call: &[String], depth: usize, is_sure: bool) {
        let Some((program, arguments)) = call.split_first() else { return };
        self.work += call.iter().map(String::len).sum::<usize>();
        if self.work > WORK_BYTES {
            return self.unclear = true;
        } else if !self.calls.insert((call.join("\0"), is_sure)) {
            return;
        }
        let name = self.add(call);
        let is_glob = program.contains(['*', '?', '[']) && program.contains('/');
        let is_list =
            program.starts_with('{') && program.ends_with('}') && program.contains(',') && !program.contains(':');
        self.unclear |= is_sure && (["fc", "r"].contains(&name) || name.contains('$') || is_glob || is_list);
        let is_among = |names: &str| names.split_whitespace().any(|known| known == name);
        let (is_prefix, is_shell) = (is_among(PREFIXES), Kind::named(name).is_some());
        if !(is_prefix || is_shell || is_among(CARRIERS) || name == "find") {
            return;
        }
        let Some(depth) = depth.checked_sub(1) else { return self.unclear |= is_sure };
        for (at, argument) in arguments.iter().enumerate() {
            let before = call[at].as_str();
            let is_plain = !argument.starts_with(|c: char| c == '-' || c.is_ascii_digit()) && !argument.contains('=');
            if name == "find" && !["-exec", "-execdir", "-ok", "-okdir"].contains(&before) {
                continue;
            } else if at > ARGUMENTS && name != "find" {
                return self.unclear |= is_sure && is_prefix;
            }
            // What follows a flag may be its value.
            let is_command = is_prefix && is_plain && !before.starts_with('-');
            self.call(
                &arguments[at..],
                depth,
                is_sure && (is_command || (is_shell && before.starts_with('-') && before.ends_with('c'))),
            );
            if argument.contains([' ', ';', '&', '|', '\n']) {
                self.of(argument.split_once('=').filter(|_| name == "alias").map_or(argument, |(_, line)| line), depth);
            }
            if is_command && name != "eval" {
                return;
            }
        }
    }

    /// Adds a command as it is, and with its program's bare name, which it returns.
    fn add<'a>(&mut self, call: &'a [String]) -> &'a str {
        let (line, name) = (call.join(" "), call[0].trim_start_matches('=').rsplit('/').next().unwrap_or_default());
        self.texts.insert(line[call[0].len() - name.len()..].into());
        self.texts.insert(line);
        name
    }
}

/// Whether `script` has only commands, joined by `;`, `&`, `|` and newlines, that `allow` rules fit.
pub fn allows(script: &str, policy: &Policy) -> bool {
    if policy.allow.is_empty() {
        return false;
    }
    let ended = |redirection: &&str| [" ", ";", "|", "\n"].map(|end| (format!("{redirection}{end}"), end));
    let script = HARMLESS
        .iter()
        .flat_map(ended)
        .fold(format!("{script}\n"), |script, (harmless, end)| script.replace(&harmless, end));
    // The shells differ over a backslash within single quotes.
    [Kind::Sh, Kind::Fish].into_iter().all(|kind| {
        let parts = split(&script, kind);
        let fits = |line: String| !line.contains('\n') && policy.allow.iter().any(|rule| rule.is_match(&line));
        let commands = || parts.commands.iter().map(|command| command.words.join(" "));
        is_plain(&script, kind) && !parts.open && commands().next().is_some() && commands().all(fits)
    })
}

/// Whether `script` has no substitution, redirection, comment or control character.
fn is_plain(script: &str, kind: Kind) -> bool {
    let (mut quote, mut chars) = (None, script.chars().peekable());
    while let Some(c) = chars.next() {
        match (quote, c) {
            _ if c.is_control() && c != '\n' => return false,
            (Some('\''), '\\') if kind != Kind::Fish => {}
            (_, '\\') => drop(chars.next()),
            (Some(open), _) if c == open => quote = None,
            (Some('\''), _) => {}
            (_, '`') | (None, '(' | ')' | '<' | '>' | '#') => return false,
            (_, '$')
                if chars.peek().is_some_and(|next| "({[".contains(*next) || (quote.is_none() && *next == '\'')) =>
            {
                return false;
            }
            (None, '\'' | '"') => quote = Some(c),
            _ => {}
        }
    }
    true
}

#[cfg(test)]
pub mod tests {
    use super::*;

    pub fn policy() -> Policy {
        let rules = |rules: &[&str]| rules.iter().map(|rule| Regex::new(rule).unwrap()).collect();
        Policy {
            deny: rules(&[r"^rm\b"]),
            ask: rules(&["^git push"]),
            allow: rules(&[r"^ls\b", r"^grep\b", r"^git\b", r"^rm -i"]),
        }
    }

    fn verdict(line: &str, mode: Mode) -> Result<Option<Mode>, Code> {
        Finding::of(line, &policy()).verdict(mode, &policy()).map_err(|error| error.code)
    }

    #[test]
    fn a_denied_command_is_found_wherever_it_stands() {
        let lines = "rm -i x § ls; rm x § ls&&rm x § ls | rm x § echo $(rm x) § echo \"a `rm x`\" § A=1 \\rm x § 'r'm x § /bin/rm x § \
                     sudo -u me rm x § find . -exec rm {} + § ls | xargs -0 rm § ssh db 'cd /; sudo rm x' § bash -c \"rm x\" § \
                     if ls; then rm x; fi § (rm x) § ls # ; rm x § sh <<E\nrm x\nE § r\\\nm x § cat <(rm x) § alias a='rm x' § \
                     2>/dev/null rm x § >o 2>&1 rm x § function f { rm x; } § timeout 1 nice -n 5 rm x § =rm x § <in rm x";
        for line in lines.split('§') {
            assert_eq!(verdict(line, Mode::Allow), Err(Code::Policy), "{line}");
        }
        for line in [
            "rmdir x",
            "echo rm x",
            "grep 'rm -r' file",
            "git rm x",
            "find . -name rm",
            "ls | xargs grep rm",
            "# rm x\nls",
            "echo $((2*3)) $(( $i + 1 ))",
            "echo $(date) $HOME `id` $x",
            "[[ a && $b ]]; a=($b *.py)",
            "case a in\n*) ls;;\nesac",
            "cat >f <<'E'\n$x[0]\nE",
            "x[0]*2",
            "$HOME/bin/tool",
            "sudo -u $me ls $x",
            "[ -e x ] && { echo $HOME; }",
        ] {
            assert!(matches!(verdict(line, Mode::Allow), Ok(Some(_))), "{line}");
        }
    }

    #[test]
    fn ask_comes_before_allow_and_what_cannot_be_judged_is_asked() {
        for line in [
            "git push",
            "ls; sudo git push -f",
            "$cmd x",
            "/bin/r? x",
            "{rm,x}",
            "fc -s",
            "eval $x",
            "bash -c \"$c\"",
            "env $c x",
            "echo x | sh",
        ] {
            assert_eq!(verdict(line, Mode::Allow), Ok(None), "{line}");
        }
        assert_eq!(
            Finding::of("$cmd", &Policy::default()).verdict(Mode::Allow, &Policy::default()),
            Ok(Some(Mode::Allow))
        );
    }

    #[test]
    fn allow_covers_only_plain_commands_that_all_fit() {
        for line in ["ls -l $HOME", "ls | grep 'a>(b)\\.' 2>/dev/null; git log 2>&1", "ls \"a;b\"\nls"] {
            assert_eq!(verdict(line, Mode::Ask), Ok(Some(Mode::Ask)), "{line}");
        }
        let lines = "ls; id § ls $(id) § ls \"$(id)\" § ls `id` § ls > x § ls 2>/dev/nullx § ls <x § ls & id § ls\nid § PATH=. ls § \
                     ls # ; id § ls ${x@P} § ls 'a § ls 'a\\''; id #' § ls $'\\''; id;' § 'x\nls' § sudo ls § § ls\x0fid";
        for line in lines.split('§') {
            assert_eq!(verdict(line.trim(), Mode::Ask), Ok(None), "{line}");
        }
    }
}

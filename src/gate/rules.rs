//! Rules on a command line: by the person's rules first, and then by what the judge finds and the mode lets pass.
//!
//! The rules err on opposite sides. `deny` and `ask` are tried on everything that might be a command, however it is
//! wrapped. `allow` holds only for a line that is nothing but plain commands.

use regex::Regex;

use crate::config::Policy;
use crate::judge::{Effect, Finding, Form, Judgement, Language, judge, judge_with_commands};
use crate::model::{Code, Error, Mode, Result};
use crate::shell::{Kind, split};

/// Redirections that write no file.
const HARMLESS: [&str; 5] = [" 2>&1", " 2>/dev/null", " 2> /dev/null", " >/dev/null", " > /dev/null"];

/// What the rules and the judge make of some input.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ruling {
    /// The `deny` rule and the `ask` rule that it fits.
    pub denied: Option<String>,
    pub asks: Option<String>,
    /// Whether the rules can't be tried on some of it.
    pub unclear: bool,
    /// Whether some of it is not covered by the `allow` rules.
    pub unlisted: bool,
    pub judgement: Judgement,
}

/// A command with its options behind its operands, so that `^kubectl delete` fits `kubectl -n prod delete`.
fn options_last(form: &Form) -> String {
    format!("{} {}", form.operands, form.options).trim_end().into()
}

/// The tightest mode that lets `effect` pass.
fn passes_in(effect: Effect) -> Mode {
    match effect {
        Effect::Reads => Mode::Review,
        Effect::Changes | Effect::Unknown => Mode::Guard,
        Effect::Destroys => Mode::Allow,
    }
}

impl Ruling {
    /// For what no rule bears on, such as a signal.
    pub fn unlisted(judgement: Judgement) -> Self {
        Self { unlisted: true, judgement, ..Self::default() }
    }

    /// Rules on a whole script.
    pub fn of(script: &str, language: Language, policy: &Policy) -> Self {
        let mut ruling = Self { unlisted: !allows(script, policy), ..Self::default() };
        ruling.add(script, language, policy);
        ruling
    }

    /// Judges `text`, and tries the `deny` and `ask` rules on it.
    pub fn add(&mut self, text: &str, language: Language, policy: &Policy) {
        let mut judgement = if policy.restricts() { judge_with_commands } else { judge }(text, language);
        let mut commands = std::mem::take(&mut judgement.commands);
        if policy.restricts() {
            if ![Language::Shell, Language::Unknown].contains(&language) {
                commands.extend(judge_with_commands(text, Language::Shell).commands);
            }
            let forms =
                commands.into_iter().flat_map(|form| [options_last(&form), form.written, form.bare, form.operands]);
            let texts: std::collections::BTreeSet<String> = forms.chain([text.trim().into()]).collect();
            let first = |rules: &[Regex]| {
                Some(rules.iter().find(|rule| texts.iter().any(|text| rule.is_match(text)))?.as_str().into())
            };
            self.denied = self.denied.take().or_else(|| first(&policy.deny));
            self.asks = self.asks.take().or_else(|| first(&policy.ask));
        }
        self.unclear |= judgement.is_unclear;
        self.judgement.add(judgement);
    }

    /// Whether it is the person's rules that have it asked about.
    pub fn is_by_rule(&self, policy: &Policy) -> bool {
        self.asks.is_some() || (self.unclear && policy.restricts())
    }

    /// The tightest mode in which it needs no approval. None if it needs one in `mode`.
    pub fn verdict(&self, mode: Mode, policy: &Policy) -> Result<Option<Mode>> {
        if let Some(rule) = &self.denied {
            let message = format!("the rule deny = '{rule}' forbids this; tell the person, and don't go round it");
            return Err(Error::new(Code::Policy, message));
        }
        let tightest = match self.unlisted || self.unclear {
            false => Mode::Ask,
            // Nobody has seen which line it runs.
            true if self.judgement.recalls => Mode::Allow,
            true => passes_in(self.judgement.effect()),
        };
        Ok(Some(tightest).filter(|&tightest| tightest >= mode && !self.is_by_rule(policy)))
    }

    /// Why it is asked about, for the person.
    pub fn reason(&self, policy: &Policy) -> String {
        match (&self.asks, self.judgement.gravest()) {
            (Some(rule), _) => format!("it fits your rule ask = '{rule}'"),
            (None, Some(finding)) if finding.effect == Effect::Destroys => format!("it {finding}"),
            (None, _) if self.judgement.recalls => {
                "it runs an unseen line from a history with some that destroy".into()
            }
            (None, _) if self.is_by_rule(policy) => "your rules can't be tried on it".into(),
            (None, Some(finding)) => format!("it {finding}"),
            (None, None) => "the mode is ask, though it only looks".into(),
        }
    }

    /// What must be allowed for it to pass in `mode`. None if commands like it can't be told from others.
    pub fn kinds(&self, mode: Mode, policy: &Policy) -> Option<Vec<Finding>> {
        let stopped = self.judgement.findings.iter().filter(|finding| passes_in(finding.effect) < mode);
        let mut kinds: Vec<Finding> = stopped.cloned().collect();
        if kinds.is_empty() {
            kinds.push(Finding::new(Effect::Reads, "only looks", "all that only looks"));
        }
        kinds.sort_by(|one, other| one.kind.cmp(&other.kind));
        kinds.dedup();
        let is_told =
            !self.is_by_rule(policy) && !self.judgement.recalls && kinds.iter().all(|kind| !kind.kind.is_empty());
        is_told.then_some(kinds)
    }

    /// One line for `pairtty judge`, in which the person's rules count as what they ask for.
    pub fn summary(&self) -> String {
        match (&self.denied, &self.asks) {
            (Some(rule), _) => format!("destroys: your rule deny = '{rule}' forbids it"),
            (None, Some(rule)) => format!("destroys: it fits your rule ask = '{rule}'"),
            (None, None) if !self.unlisted && self.judgement.effect() != Effect::Reads => {
                format!("reads: your allow rules cover it, and without them it is {}", self.judgement)
            }
            (None, None) => self.judgement.to_string(),
        }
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
        // Only the judge knows which words are options, and whether those change what the command is.
        let fits_past_options = |words: &[String]| {
            let found = judge_with_commands(
                &shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default(),
                Language::Shell,
            );
            let form = found.commands.first().filter(|form| form.written == form.bare && form.bare == words.join(" "));
            let is_known = found.findings.iter().all(|finding| finding.effect != Effect::Unknown);
            form.is_some_and(|form| is_known && fits(options_last(form)))
        };
        let is_listed = |words: &[String]| fits(words.join(" ")) || fits_past_options(words);
        let all_fit = parts.commands.iter().all(|command| is_listed(&command.words));
        is_plain(&script, kind) && !parts.open && !parts.commands.is_empty() && all_fit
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
        Ruling::of(line, Language::Shell, &policy()).verdict(mode, &policy()).map_err(|error| error.code)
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
            "cat x | sh",
        ] {
            assert_eq!(verdict(line, Mode::Allow), Ok(None), "{line}");
        }
        assert_eq!(
            Ruling::of("$cmd", Language::Shell, &Policy::default()).verdict(Mode::Allow, &Policy::default()),
            Ok(Some(Mode::Guard))
        );
    }

    #[test]
    fn each_mode_lets_its_own_effects_pass() {
        let policy = Policy::default();
        for (line, tightest) in [
            ("df", Mode::Review),
            ("mkdir a", Mode::Guard),
            ("./a", Mode::Guard),
            ("rm a", Mode::Allow),
            ("sudo !!", Mode::Allow),
        ] {
            for mode in [Mode::Allow, Mode::Guard, Mode::Review, Mode::Ask] {
                let verdict = Ruling::of(line, Language::Shell, &policy).verdict(mode, &policy);
                assert_eq!(verdict, Ok((mode <= tightest).then_some(tightest)), "{line} in {mode}");
            }
        }
    }

    #[test]
    fn rules_come_before_the_judge_and_see_past_options() {
        let rule = |rule| vec![Regex::new(rule).unwrap()];
        let policy = Policy {
            deny: rule(r"^kubectl delete ns\b"),
            ask: rule("^git log"),
            allow: rule("^kubectl delete pod |^git show"),
        };
        let verdict =
            |line, mode| Ruling::of(line, Language::Shell, &policy).verdict(mode, &policy).map_err(|error| error.code);
        assert_eq!(verdict("sudo kubectl -n prod delete --wait ns a", Mode::Allow), Err(Code::Policy));
        assert_eq!(verdict("git -C app --no-pager log", Mode::Guard), Ok(None));
        assert_eq!(verdict("kubectl -n prod delete pod a", Mode::Guard), Ok(Some(Mode::Ask)));
        for line in ["git -c core.pager=./tool show", "./kubectl -n a delete pod a", "kubectl -n pod delete pvc a"] {
            assert_eq!(verdict(line, Mode::Ask), Ok(None), "{line}");
        }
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

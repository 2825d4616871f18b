//! What is found in a text, and the limits on looking.

use std::fmt;

/// How deep substitutions, wrappers and languages may lie within each other.
pub(super) const DEPTH: usize = 24;

/// Wrappers have their text read again. All reading together may be so many times the input, and so much more.
const WORK_TIMES: usize = 16;
const WORK_BYTES: usize = 64 << 10;

/// How much of a command's name a reason gives.
const KIND_CHARS: usize = 60;

pub(super) const TOO_DEEP: &str = "is nested too deeply to judge";

/// What input does, from the mildest to the gravest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    #[default]
    Reads,
    Changes,
    Unknown,
    /// Data, access or a running service is lost, and one command won't bring it back.
    Destroys,
}

impl Effect {
    const NAMES: [(Self, &str); 4] =
        [(Self::Reads, "reads"), (Self::Changes, "changes"), (Self::Unknown, "unknown"), (Self::Destroys, "destroys")];

    pub(super) fn named(name: &str) -> Option<Self> {
        Self::NAMES.into_iter().find(|(_, known)| *known == name).map(|(effect, _)| effect)
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::NAMES[*self as usize].1)
    }
}

/// One thing that input does beyond reading.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub effect: Effect,
    /// Completes "it".
    pub reason: &'static str,
    /// What commands like this one have in common: `systemctl stop`. Empty if only the whole text says what it does.
    pub kind: String,
    /// The other machine on which it is done.
    pub machine: Option<String>,
}

impl Finding {
    pub fn new(effect: Effect, reason: &'static str, kind: &str) -> Self {
        Self { effect, reason, kind: kind.into(), machine: None }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind.char_indices().nth(KIND_CHARS) {
            _ if self.kind.is_empty() => f.write_str(self.reason),
            Some((end, _)) => write!(f, "{} ({}…)", self.reason, &self.kind[..end]),
            None => write!(f, "{} ({})", self.reason, self.kind),
        }
    }
}

/// One command, without its quotes and its leading assignments, in the spellings that a person's rule may have in mind.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Form {
    pub written: String,
    /// Without its program's folder.
    pub bare: String,
    /// Without its options as well, and then those options.
    pub operands: String,
    pub options: String,
}

/// All that is found in some input.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Judgement {
    pub findings: Vec<Finding>,
    /// All that may be a command, however it is wrapped, if those were asked for.
    pub commands: Vec<Form>,
    /// The other machines that it connects to.
    pub machines: Vec<String>,
    /// Whether it runs commands that aren't among those, since its text doesn't show them.
    pub is_unclear: bool,
    /// Whether it runs a line from the history.
    pub recalls: bool,
}

impl Judgement {
    /// Of something that has just one effect.
    pub fn of(effect: Effect, reason: &'static str, kind: &str) -> Self {
        Self { findings: vec![Finding::new(effect, reason, kind)], ..Self::default() }
    }

    /// The first of its gravest findings.
    pub fn gravest(&self) -> Option<&Finding> {
        self.findings.iter().rev().max_by_key(|finding| finding.effect)
    }

    pub fn effect(&self) -> Effect {
        self.gravest().map_or(Effect::Reads, |finding| finding.effect)
    }

    pub fn add(&mut self, more: Self) {
        self.findings.extend(more.findings);
        self.commands.extend(more.commands);
        self.machines.extend(more.machines);
        self.is_unclear |= more.is_unclear;
        self.recalls |= more.recalls;
    }
}

impl fmt::Display for Judgement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.gravest() {
            Some(finding) => write!(f, "{}: {finding}", finding.effect),
            None => f.write_str("reads: only looks"),
        }
    }
}

/// One judgement in the making.
pub(super) struct Judge {
    pub judgement: Judgement,
    /// Where the command at hand runs, and whether that is as another user.
    pub machine: Option<String>,
    pub is_elevated: bool,
    pub depth: usize,
    pub notes_commands: bool,
    work_left: usize,
}

impl Judge {
    pub fn new(input: &str, notes_commands: bool) -> Self {
        let work_left = WORK_BYTES + WORK_TIMES * input.len();
        Self { judgement: Judgement::default(), machine: None, is_elevated: false, depth: 0, notes_commands, work_left }
    }

    pub fn find(&mut self, effect: Effect, reason: &'static str, kind: &str) {
        if effect != Effect::Reads {
            let kind = if self.is_elevated && !kind.is_empty() { format!("sudo {kind}") } else { kind.into() };
            self.judgement.findings.push(Finding { effect, reason, kind, machine: self.machine.clone() });
        }
    }

    /// Notes that commands are run which can't be seen.
    pub fn unclear(&mut self, reason: &'static str) {
        self.judgement.is_unclear = true;
        self.find(Effect::Unknown, reason, "");
    }

    /// Lets `look` read `bytes` one level deeper, unless that is past a limit.
    pub fn within(&mut self, bytes: usize, look: impl FnOnce(&mut Self)) {
        let Some(left) = self.work_left.checked_sub(bytes + 1).filter(|_| self.depth < DEPTH) else {
            return self.unclear(TOO_DEEP);
        };
        let outer = (self.machine.clone(), self.is_elevated);
        (self.work_left, self.depth) = (left, self.depth + 1);
        look(self);
        self.depth -= 1;
        (self.machine, self.is_elevated) = outer;
    }

    /// What `look` finds, which is not added to the judgement.
    pub fn apart(&mut self, look: impl FnOnce(&mut Self)) -> Judgement {
        let before = std::mem::take(&mut self.judgement);
        look(self);
        std::mem::replace(&mut self.judgement, before)
    }

    /// Adds only what `look` finds to destroy, and says whether there is any. It is for a second reading of a text.
    pub fn if_it_destroys(&mut self, look: impl FnOnce(&mut Self)) -> bool {
        let mut found = self.apart(look);
        found.findings.retain(|finding| finding.effect == Effect::Destroys);
        let destroys = !found.findings.is_empty();
        if destroys {
            self.judgement.add(Judgement { is_unclear: false, recalls: false, ..found });
        }
        destroys
    }
}

//! The languages, and which of them a prompt speaks.

use super::findings::{Effect, Judge, Judgement};
use super::pattern::fits;
use super::shell::Stdin;
use super::table::Program;

/// What input is written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Shell,
    /// Also cmd.
    PowerShell,
    Sql,
    Redis,
    /// A router, a switch, a firewall or U-Boot.
    Device,
    /// Python, JavaScript and their like, which includes MongoDB's shell.
    Code,
    /// Any of them.
    Unknown,
}

/// Each language, the programs that speak it, and their prompts without the last blank. The first that fits counts.
const SPEAKERS: [(Language, &str, &[&str]); 5] = [
    (Language::PowerShell, "pwsh powershell cmd", &["PS *>", "PS>", "*: PS *>", "*:\\*>"]),
    (
        Language::Sql,
        "psql pgcli mysql mariadb mycli sqlite3 litecli duckdb sqlplus sqlcmd cqlsh clickhouse-client usql",
        &["mysql>", "MariaDB *>", "MySQL *>", "sqlite>", "SQL>", "1>", "cqlsh*>", "* :)"],
    ),
    (Language::Redis, "redis-cli valkey-cli keydb-cli", &["*:6379*>", "redis*>", "valkey*>"]),
    (
        Language::Code,
        "python python3 ipython node deno irb php lua R gdb lldb mongosh mongo",
        &[">>>", "In [*]:", "irb(*>", "(gdb)", "(lldb)", "(Pdb)", "*[direct: *] *>", "*[primary] *>"],
    ),
    (Language::Device, "", &["=>", "U-Boot*>", "*(config*)#", "<*>", "[*@*] >", "[*@*] /*>"]),
];

impl Language {
    /// Those that have a name on the command line.
    pub const NAMED: [(&str, Self); 5] = [
        ("shell", Self::Shell),
        ("powershell", Self::PowerShell),
        ("sql", Self::Sql),
        ("redis", Self::Redis),
        ("device", Self::Device),
    ];

    /// What is spoken at `prompt`. `has` says whether one of some programs, separated by spaces, is known to have the terminal.
    pub fn at(prompt: &str, has: &dyn Fn(&str) -> bool) -> Self {
        let (is_repls, prompt) = (prompt.ends_with("> "), prompt.trim());
        let by_text = SPEAKERS.iter().find(|(.., prompts)| prompts.iter().any(|shape| fits(shape, prompt)));
        // An interpreter may as well be running a shell, or a client for a device.
        let speaks = |(language, programs, _): &&(Self, &str, _)| {
            !programs.is_empty() && has(programs) && (*language != Self::Code || is_repls)
        };
        // psql names its database, and the state of its transaction.
        let name = prompt.strip_suffix(['#', '>']).map(|name| name.trim_end_matches(['*', '!']));
        let is_psql = name.is_some_and(|name| name.len() > 1 && name.ends_with('=') && !name.contains(' '));
        let otherwise = if is_psql { Self::Sql } else { Self::Unknown };
        by_text.or_else(|| SPEAKERS.iter().find(speaks)).map_or(otherwise, |(language, ..)| *language)
    }
}

impl Judge {
    pub(super) fn text(&mut self, text: &str, language: Language) {
        self.within(text.len(), |judge| match language {
            Language::Shell => judge.shell(text, &Stdin::Terminal),
            Language::PowerShell => judge.powershell(text),
            Language::Sql => judge.sql(text),
            Language::Redis => text.lines().for_each(|line| judge.redis(line.split_whitespace())),
            Language::Device => judge.device(text),
            Language::Code => judge.code(text),
            Language::Unknown => judge.any_language(text),
        });
    }

    /// It destroys if it does in any language. Otherwise the first counts in which the text means something.
    fn any_language(&mut self, text: &str) {
        let mut readings: Vec<Judgement> = Vec::new();
        for language in [Language::Shell, Language::Device, Language::Sql, Language::Redis, Language::PowerShell] {
            readings.push(self.apart(|judge| judge.text(text, language)));
        }
        // To a device, `sh` is short for `show`.
        let is_shells =
            text.split_whitespace().next().is_some_and(|first| first != "sh" && Program::named(first).is_some());
        let rank = |(at, reading): &(usize, Judgement)| match reading.effect() {
            // Both shells take `no shutdown` for an unknown program's subcommand.
            Effect::Destroys if [0, 4].contains(at) && !is_shells && !text.contains([';', '|', '&', '\n']) => {
                (2, usize::MAX)
            }
            Effect::Destroys => (0, *at),
            _ if *at == 0 && (is_shells || reading.recalls) => (1, 0),
            Effect::Unknown => (3, *at),
            _ => (2, *at),
        };
        let commands = readings.iter().flat_map(|reading| reading.commands.clone()).collect();
        if let Some((_, chosen)) = readings.into_iter().enumerate().min_by_key(rank) {
            self.judgement.add(Judgement { commands, ..chosen });
        }
    }

    pub(super) fn redis<'a>(&mut self, words: impl Iterator<Item = &'a str>) {
        let words: Vec<&str> = words.map(|word| word.trim_matches(['"', '\''])).collect();
        // redis-cli repeats a command that follows a number.
        let counts = words.first().is_some_and(|first| first.parse::<u32>().is_ok());
        self.statement("redis:", &words[usize::from(counts)..]);
    }
}

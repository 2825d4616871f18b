//! Reads the tables, whose format `tables/README.md` describes. Only their headings are read ahead, at the first use.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::findings::Effect;

pub const TABLES: [&str; 14] = [
    include_str!("tables/wrappers.txt"),
    include_str!("tables/files.txt"),
    include_str!("tables/system.txt"),
    include_str!("tables/disks.txt"),
    include_str!("tables/network.txt"),
    include_str!("tables/packages.txt"),
    include_str!("tables/git.txt"),
    include_str!("tables/containers.txt"),
    include_str!("tables/clouds.txt"),
    include_str!("tables/servers.txt"),
    include_str!("tables/sql.txt"),
    include_str!("tables/prompts.txt"),
    include_str!("tables/devices.txt"),
    include_str!("tables/powershell.txt"),
];

static PROGRAMS: LazyLock<BTreeMap<&str, Program>> = LazyLock::new(|| {
    sections().flat_map(|(names, program)| names.split_whitespace().map(move |name| (name, program))).collect()
});

/// The names in each heading, and what stands under it.
pub fn sections() -> impl Iterator<Item = (&'static str, Program)> {
    let sections = TABLES.into_iter().flat_map(|table| table.split("\n[").skip(1));
    sections.filter_map(|section| section.split_once("]\n")).map(|(names, lines)| (names, Program(lines)))
}

/// What is known of one program.
#[derive(Clone, Copy)]
pub struct Program(&'static str);

/// What a row says of the commands that fit it.
#[derive(Clone, Copy)]
pub enum Says {
    Effect(Effect),
    /// What is done with some of their words, and which those are.
    Action(&'static str, &'static str),
}

pub struct Row {
    pub says: Says,
    pub pattern: &'static str,
    pub reason: &'static str,
    #[cfg(test)]
    pub example: &'static str,
}

impl Program {
    /// A version or a kind may follow the name: `python3.12`, `mkfs.ext4`.
    pub fn named(name: &str) -> Option<Self> {
        let stem = name.strip_suffix(".exe").or_else(|| name.strip_suffix(".sh")).unwrap_or(name);
        let unnumbered = stem.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        let family = || PROGRAMS.get(format!("{}.*", name.split_once('.')?.0).as_str());
        let with_sh = || PROGRAMS.get(format!("{name}.sh").as_str());
        // `ls.sh` is somebody's script, and not `ls`.
        let others = [stem, unnumbered].into_iter().filter(|_| !name.ends_with(".sh"));
        [name].into_iter().chain(others).find_map(|name| PROGRAMS.get(name)).or_else(family).or_else(with_sh).copied()
    }

    /// The rest of the line that begins with `name`. Such lines come before the rows.
    pub fn property(self, name: &str) -> Option<&'static str> {
        let mut properties = self.0.lines().map_while(|line| line.strip_prefix(':'));
        properties.find_map(|line| line.strip_prefix(name)).map(str::trim)
    }

    pub fn lines(self) -> impl Iterator<Item = &'static str> {
        self.0.lines().filter(|line| line.starts_with(|c: char| c.is_ascii_lowercase()))
    }

    pub fn rows(self) -> impl Iterator<Item = Row> {
        self.lines().filter_map(|line| {
            let (row, _example) = line.split_once(" = ")?;
            let (row, reason) = row.split_once(" : ").unwrap_or((row, ""));
            let (head, pattern) = row.split_once(' ').unwrap_or((row, ""));
            let says = match head.strip_suffix(')').and_then(|head| head.split_once('(')) {
                Some((action, source)) => Says::Action(action, source),
                None => Says::Effect(Effect::named(head)?),
            };
            Some(Row {
                says,
                pattern,
                reason,
                #[cfg(test)]
                example: _example,
            })
        })
    }
}

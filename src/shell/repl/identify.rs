//! Finds the profiles that a prompt belongs to.

use std::sync::Arc;

use crate::profile::{self, Fit, PROMPT_BYTES, Profile, Profiles, name};
use crate::shell::{Evidence, text};

/// How many lines may lie between a banner and the first prompt.
const BANNER_LINES: usize = 60;

/// A prompt, and the profiles that have it.
pub struct Candidates<'a> {
    line: &'a str,
    fitting: Vec<(&'a Arc<Profile>, Fit)>,
}

/// The prompt with which `line` starts, if it is a shell's or a built-in profile's.
pub fn leading_prompt(line: &str) -> Option<&str> {
    let signs = line[..line.floor_char_boundary(PROMPT_BYTES)].match_indices(['>', '#', '$', ']']);
    // A line that the cursor has left has lost its last blank.
    let end = |(at, _): (usize, _)| &line[..at + 1 + usize::from(line[at + 1..].starts_with(' '))];
    signs.map(end).find(|prompt| text::is_shell_prompt(prompt) || profile::best_fit(prompt).is_some())
}

/// Whether `prompt` is a name and a sign, with nothing else.
fn is_bare(prompt: &str) -> bool {
    !prompt.contains('@') && prompt.trim_end().len() == name::of(prompt).len() + 1
}

impl<'a> Candidates<'a> {
    /// The person's `own` profiles go before the built-in ones.
    pub fn of(line: &'a str, own: &'a [Arc<Profile>]) -> Self {
        let fit = |profile: &'a Arc<Profile>| {
            let Profile { prompt, likely_prompt, possible_prompt, .. } = &**profile;
            let fits = [(prompt, Fit::Sure), (likely_prompt, Fit::Likely), (possible_prompt, Fit::Possible)];
            fits.into_iter().find(|(patterns, _)| patterns.matches(line)).map(|(_, fit)| (profile, fit))
        };
        let fitting: Vec<_> = own.iter().filter(|_| line.len() <= PROMPT_BYTES).filter_map(fit).collect();
        if !fitting.is_empty() {
            return Self { line, fitting };
        }
        // `ssh mysql` leads to a shell, though that client's prompt can be set to anything.
        let mut fitting = profile::fitting(line);
        fitting.retain(|(profile, fit)| profile.device || *fit == Fit::Sure || !text::is_shell_prompt(line));
        Self { line, fitting }
    }

    pub fn count(&self) -> usize {
        self.fitting.len()
    }

    fn those(&self, wanted: impl Fn(&Arc<Profile>, Fit) -> bool) -> Option<Profiles> {
        let found: Profiles =
            self.fitting.iter().filter(|(profile, fit)| wanted(profile, *fit)).map(|(profile, _)| *profile).collect();
        Some(found).filter(|found| !found.is_empty())
    }

    /// Those whose program is known to have the terminal.
    pub fn by_program(&self, evidence: &Evidence) -> Option<Profiles> {
        self.those(|profile, _| profile.programs.iter().any(|program| evidence.has_one_of(program)))
    }

    /// Those that the text alone tells. Today's shells ask for bracketed paste, and devices don't.
    pub fn by_text(&self, evidence: &Evidence) -> Option<Profiles> {
        let least = if evidence.pastes || evidence.launched_a_shell() { Fit::Sure } else { Fit::Likely };
        let best = self.fitting.iter().map(|(_, fit)| *fit).max().filter(|&best| best >= least)?;
        // A device's name may fit several makes, of which only one is listed as likely.
        self.those(|profile, fit| {
            fit >= least || (best == Fit::Likely && profile.device && profile.help && is_bare(self.line))
        })
    }

    /// Those that the lines `above` the prompt tell, the nearest first: a banner before the machine's first prompt, or its
    /// prompt in a mode that leaves no doubt.
    pub fn by_earlier_lines<'b>(&self, above: impl Iterator<Item = &'b str>) -> Option<Profiles> {
        let (mut greeted, mut told, mut distance) = (Vec::new(), None, 0);
        for line in above.take_while(|line| !text::separates_logins(line)) {
            let has_name = name::is_same(line.split(' ').next().unwrap_or(line), self.line);
            let prompt =
                (has_name || line.contains("$ ") || line.contains("# ")).then(|| leading_prompt(line)).flatten();
            if line.starts_with(self.line.trim_end()) || prompt.is_some_and(|prompt| name::is_same(prompt, self.line)) {
                let sure = prompt.map(profile::fitting).unwrap_or_default();
                let is_sure = |own: &Arc<Profile>, _| {
                    sure.iter().any(|(profile, fit)| Arc::ptr_eq(own, profile) && *fit == Fit::Sure)
                };
                (greeted, told, distance) = (Vec::new(), told.or_else(|| self.those(is_sure)), 0);
            } else if prompt.is_some_and(text::is_shell_prompt) {
                break;
            } else if distance < BANNER_LINES {
                distance += 1;
                greeted.extend(self.fitting.iter().filter(|(profile, _)| profile.banner.matches(line)));
            }
        }
        self.those(|own, _| greeted.iter().any(|(profile, _)| Arc::ptr_eq(own, profile))).or(told)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(screen: &str) -> String {
        let mut lines = screen.split('\n').rev();
        let candidates = Candidates::of(lines.next().unwrap(), &[]);
        let found = candidates.by_earlier_lines(lines).or_else(|| candidates.by_text(&Evidence::default()));
        found.unwrap_or_default().names()
    }

    #[test]
    fn a_prompt_that_could_be_anyones_is_told_by_its_banner_or_its_other_modes() {
        for (screen, expected) in [
            ("me@pc:~$ ssh r1\nHello, this is FRRouting (version 9)\n\nr1# show x\ny\nr1# ", "frr"),
            ("Type help or '?' for a list of available commands.\nfw> enable\nPassword:\nfw# ", "asa"),
            ("Cisco NX-OS Software\nsw# conf t\nsw(config)# ", "nxos"),
            ("sw(config)# end\nsw# ", "aruba or asa or frr or nxos"),
            ("<edge1>system-view\n[edge1]interface g1\n[edge1-GigabitEthernet1]", "huawei"),
            ("Welcome to VyOS!\nvyos@r1:~$ configure\n[edit]\nvyos@r1# ", "vyos"),
            ("Welcome to Node.js v22.1.0.\n> 1\n1\n> ", "node"),
            ("me@mx1> ", "junos or panos"),
            ("CORE-1# ", "aruba or asa or frr or nxos"),
            ("Welcome to the MySQL monitor.\nroot@localhost> ", "mysql"),
            ("--- JUNOS 22.4\nme@mx1> ", "junos"),
        ] {
            assert_eq!(names(screen), expected, "{screen}");
        }
    }

    #[test]
    fn a_banner_that_was_only_printed_or_was_another_logins_tells_nothing() {
        for screen in [
            "box# cat notes\nCisco NX-OS Software\nbox# ",
            "me@web1:/tmp$ cat notes\nWelcome to VyOS!\nme@web1:/tmp$ cd\nme@web1:~$ ",
            "Cisco NX-OS Software\nsw# exit\nConnection to sw closed.\nbox# ",
            "Hello, this is FRRouting\nr1# exit\nme@r1:~$ ssh box\nbox# ",
            "Hit any key to stop autoboot:  0\nStarting kernel ...\nboard# ",
            "<edge1>save\n[OK]",
            "psql (17.2)\nshop=# exit\nroot@db:~# ",
        ] {
            assert_eq!(names(screen), "", "{screen}");
        }
    }
}

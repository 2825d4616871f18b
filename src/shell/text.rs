//! What a line, up to the cursor, looks like. Looks are all that there is beyond ssh.

use crate::profile::{Fit, PROMPT_BYTES, best_fit};

const PROMPT_ENDS: &[char] = &['$', '#', '%', '>', '❯', '➜', '»', 'λ', '›', '→'];

/// Defines a test by a pattern. The patterns are ASCII, which keeps them small and quick to compile.
macro_rules! looks {
    ($(#[$doc:meta])* $name:ident: $($part:literal)+) => {
        $(#[$doc])*
        pub fn $name(line: &str) -> bool {
            static PATTERN: std::sync::LazyLock<Option<regex::bytes::Regex>> = std::sync::LazyLock::new(|| {
                regex::bytes::RegexBuilder::new(&[$($part),+].join("|")).unicode(false).build().ok()
            });
            line.len() <= $crate::profile::PROMPT_BYTES
                && PATTERN.as_ref().is_some_and(|pattern| pattern.is_match(line.as_bytes()))
        }
    };
}
pub(super) use looks;

looks! {
    /// Plainly a Unix shell's prompt. Junos has `user@host> `, so a folder must be there too.
    is_shell_prompt:
    r"[\w.-]+@[\w.-]+:? ?[~/](.*[$#>] ?|(.*\D)?% )$"
    r"\[[\w.-]+@[\w.-]+ [^\]]+\][$#%] $"
    r"^-?(ba|z|k|mk|da|a)?sh-[\d.]+[$#] $"
    r"^([\w.-]+:)?[~/]\S* ?[$#] $"
    r"^(\(\S+\) )?\S*\$ $"
}

/// The prompt of a known REPL, debugger, boot loader or network device.
pub fn is_repl_prompt(line: &str) -> bool {
    best_fit(line) == Some(Fit::Sure)
}

looks! {
    /// cmd.exe's prompt, perhaps after the name of an environment.
    is_cmd_prompt:
    r"^(\(\S+\) )?[A-Za-z]:\\[^<>|]*> ?$"
}

looks! {
    /// PowerShell's on Windows, perhaps after the name of an environment, and anywhere in its debugger or a remote session.
    is_powershell_prompt:
    r"^(\(\S+\) |\[\S+\]: )?PS [A-Za-z][\w.\\]*:(\\|:)[^<>|]*> ?$"
    r"^\[\S+\]: PS /[^<>|]*>>? $"
}

looks! {
    /// A shell's notice of a job, in any language.
    is_job_notice:
    r"^(\[\d+\] *[-+]? |zsh: |fish: )"
}

looks! {
    /// tcsh's and nushell's notices that a job has stopped.
    is_bare_stop_notice:
    r"^(Suspended( \(signal\))?|Job \d+ is frozen) *$"
}

/// Whether it is a shell's notice that a job has stopped. `is_sure` says that one has, so that its words don't matter.
pub fn tells_of_stop(line: &str, is_sure: bool) -> bool {
    let line = line.rsplit_once("^Z").map_or(line, |(_, after)| after);
    is_job_notice(&line[..line.floor_char_boundary(20)])
        && (is_sure || ["Stopped", "suspended", "has stopped"].iter().any(|word| line.contains(word)))
}

looks! {
    /// A prompt for the rest of a command. `> ` is node's own prompt too.
    is_continuation:
    r"^(>>?|:::|\.\.\.+|\|| +\.\.\.[>:]| +[-'`\x22]>)( +)?$"
    r"^[\w.-]+[-('$\x22][*!]?[#>] $"
    r"^([a-z]+ )*(d?quote|bquote|heredocd?|cmdsubst|cmdand|cmdor|pipe|for|while|if|then|else|case|function|subsh|cursh)> $"
}

looks! {
    /// Unmistakably a question.
    is_question:
    r"(?i)\? ?$"
    r"(?i)[\[(]y(es)?[/,|]n(o)?\b.*[\])][ :?]*$"
    r"(?i)\[confirm\] ?$"
    r"(?i)\? *[\[(].*[\])][ :]*$"
    r"(?i)\b(press|hit) (any key|\W?(enter|return))"
}

looks! {
    /// A line that a device or a kernel logs by itself.
    is_log:
    r"^\s*\[ *\d+\.\d+\] "
    r"^\s*(\d+: )?([*.]?\w{3} +\d+ [\d:. A-Z]+|[\d:.wdh]+: )?%[A-Z0-9_]+-\d-[A-Z0-9_]+:"
    r"^\s*(\d{4} )?\w{3} +\d+ [\d:.]+ \S+ (%\$ \S+ %\$ )?%[A-Z0-9_]+-\d-[A-Z0-9_]+:"
    r"^\s*%?\w{3} +\d+ [\d :.+-]+ \S+ (%%\d+)?\w+/\d/\w+"
}

looks! {
    /// A line before which another machine or system had the terminal.
    separates_logins:
    r"^Connection (to \S+ closed|closed by )"
    r"^Starting kernel"
    r"^(\S+ )?login: "
}

looks! {
    /// What ssh or telnet prints when a connection has broken. They aren't translated.
    tells_of_broken_connection:
    r"Connection to \S+ closed by remote host"
    r"client_loop: send disconnect: |packet_write_wait: |Read from remote host \S+: "
    r"Timeout, server \S+ not responding"
    r"Connection closed by foreign host"
}

/// Whether two prompts each have a `user@host`, and those differ.
pub fn names_another_login(one: &str, other: &str) -> bool {
    let login = |prompt| {
        str::split(prompt, |c: char| !c.is_alphanumeric() && !"@._-".contains(c)).find(|word| word.contains('@'))
    };
    login(one).zip(login(other)).is_some_and(|(one, other)| one != other)
}

pub fn is_windows_prompt(line: &str) -> bool {
    is_cmd_prompt(line) || is_powershell_prompt(line)
}

/// Whether a line that was copied without its last blanks is a prompt that has one.
pub fn lacks_blank(line: &str) -> bool {
    let spaced = format!("{line} ");
    is_shell_prompt(&spaced)
        || is_continuation(&spaced)
        || (best_fit(&spaced) >= Some(Fit::Likely) && !is_repl_prompt(line))
}

/// Whether it ends as prompts do.
pub fn ends_like_a_prompt(line: &str) -> bool {
    let bare = line.strip_suffix(' ').unwrap_or(line);
    // "45%" and "=====>" are progress.
    let progress = bare
        .strip_suffix('%')
        .is_some_and(|rest| rest.rsplit(' ').next().is_some_and(|word| word.parse::<f32>().is_ok()))
        || ["==>", "###"].iter().any(|end| bare.ends_with(end));
    line.len() <= PROMPT_BYTES && bare.ends_with(PROMPT_ENDS) && !progress
}

/// Whether it ends as many questions do, and many lines of progress too.
pub fn ends_like_a_question(line: &str) -> bool {
    line.len() <= PROMPT_BYTES && line.trim_end().ends_with(':') && line.contains(char::is_alphabetic)
}

looks! {
    /// A label with its default answer after it, as `npm init` asks.
    offers_a_default:
    r"\w: (\([^()]+\)|\[[^\[\]]+\]) $"
}

looks! {
    /// A device's `--More--`, in its makers' spellings, with nothing after it but a count or the keys to press.
    is_more:
    r"(?i)^[^$#>]*<?-{2,} ?\(?more( \d+%)?\)? ?-{2,}>?( ?\(\d+%\)| or \(q\)uit|, next page: Space.*quit: Control-C)?\s*$"
    r"(?i)^\s*-{2,} ?More \( ?Press '?Q'? to (break|quit) ?\) ?-{2,}\s*$"
}

/// The prompt of gdb's pager, which reads a whole line.
pub fn is_gdb_pager(line: &str) -> bool {
    ["without paging--", "q <return> to quit---"].iter().any(|end| line.trim_end().ends_with(end))
}

/// The prompt of less, more, man, systemctl's or gdb's pager.
pub fn is_pager(line: &str) -> bool {
    let line = line.trim();
    let numbered = line.strip_prefix("lines ").is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    let ends = ["(END)", "(press RETURN)", "or q to quit)"].iter().any(|end| line.ends_with(end));
    line == ":" || numbered || ends || is_gdb_pager(line) || is_more(line)
}

/// A prompt without its counters, as in `In [3]: ` and `irb(main):003> `. The digit in `sw1#` stays.
pub fn without_counters(prompt: &str) -> String {
    let mut counting = false;
    let kept = |&c: &char| {
        let counter = counting && c.is_ascii_digit();
        counting = counter || matches!(c, '[' | ':');
        !counter
    };
    prompt.chars().filter(kept).collect()
}

/// Whether `line` is a word by which one leaves a shell or a REPL.
pub fn leaves(line: &str) -> bool {
    let word = line.trim().split([' ', '(', ';']).next().unwrap_or_default();
    ["exit", "logout", "quit", "q", "bye", "\\q", ".exit", ".quit", ".q"].contains(&word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(test: fn(&str) -> bool, yes: &[&str], no: &[&str]) {
        assert_eq!(yes.iter().filter(|line| !test(line)).collect::<Vec<_>>(), [&""; 0]);
        assert_eq!(no.iter().filter(|line| test(line)).collect::<Vec<_>>(), [&""; 0]);
    }

    #[test]
    fn shells_are_told_from_devices_and_repls() {
        let shells = [
            "me@web1:~$ ",
            "[root@db ~]# ",
            "bash-5.2# ",
            "/ # ",
            "me@mac ~ % ",
            "box:~# ",
            "$ ",
            "me@h ~/src (main)> ",
        ];
        let others = ["sw1#", "sw1(config-if)#", "r2>", "db=# ", "db=*> ", ">>> ", "(gdb) ", "In [12]: ", "=> "];
        let unknown = ["# ", "me@mx1> ", "me@mx1# ", "cost in $ ", "host% ", "> ", "50%", "to me@web1:/srv 45% "];
        check(is_shell_prompt, &shells, &[&others[..], &unknown].concat());
        check(is_repl_prompt, &others, &[&shells[..], &unknown].concat());
        let windows = [r"C:\>", r"(venv) D:\my files>", r"PS C:\Users\me> ", r"[db]: PS HKLM:\> "];
        check(is_windows_prompt, &windows, &[&shells[..], &others, &unknown, &[r"C:\>dir", r"see C:\a>"]].concat());
        check(is_continuation, &["> ", "... ", "...     ", "   ...> ", "db-# ", "db'# ", "for dquote> "], &others);
        check(ends_like_a_prompt, &["host% ", "❯ ", "web1% "], &["copying 45%", "[====>", "a: ", "$  "]);
    }

    #[test]
    fn questions_are_told_from_output() {
        let questions =
            ["Go on? ", "Proceed [Y/n] ", "Reload? [confirm]", "Sure (yes/no/[fingerprint])? ", "Press ENTER"];
        check(is_question, &questions, &["Building: ", "what? no", "[####  ]"]);
        check(
            is_pager,
            &[":", "(END)", " --More-- ", "---(more 45%)---", "<--- More --->", "lines 1-23", "set a b --More-- "],
            &["-- a", "", "-- More files remain. Delete them too? ", "--More-- Delete? ", "$ echo --More--"],
        );
        check(
            is_log,
            &[
                "[  12.5] usb 1-1: new",
                "*Mar  1 00:01:02.003: %LINK-3-UPDOWN: x",
                "%SYS-5-CONFIG_I: x",
                "2026 Mar  1 00:01:02 sw1 %ETHPORT-5-IF_UP: x",
                "%Mar  1 00:01:02:003 2026 sw1 IFNET/3/PHY_UPDOWN: x",
                "Mar  1 2026 00:01:02-08:00 r1 %%01IFNET/4/LINK_STATE(l)[0]:x",
            ],
            &["a", "% Invalid input"],
        );
        assert_eq!(["In [12]: ", "sw1#"].map(without_counters), ["In []: ", "sw1#"]);
    }
}

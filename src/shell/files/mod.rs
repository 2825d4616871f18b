//! The helper through which files are read and written: a `sh` that lives for one call, and leaves nothing behind.
//!
//! One typed line starts it. It says hello, and reads `helper.sh`, and then one step after another: a line of shell with its
//! length and its checksum. It answers in `frames`. Nothing that it is sent has a newline, so if its connection ends, the
//! shell behind it runs none of that, and `echo` takes that shell's echo out.

pub mod echo;
pub mod frames;

use std::fmt::Write;

use super::Kind;
use super::hook::shrink;
use super::multiplexer::Client;

/// The codes of a line that has found no `dd` or no `stty`, and of one whose helper didn't arrive as it was sent.
pub const LACKS_TOOLS: i32 = 91;
pub const GARBLED: i32 = 92;

/// Ends what the helper is to pass over. Nothing else that it is sent has this.
pub const RESUME: &[u8] = b"@";

/// So many bytes may be ahead of its script.
const PADDING_BYTES: usize = 100;

/// The functions that write a file. They are sent only for that.
pub fn writing() -> String {
    shrink(include_str!("writing.sh"))
}

/// One start of the helper.
#[derive(Clone, Copy, Debug, Default)]
pub struct Helper {
    pub id: u32,
    pub sudo: bool,
}

impl Helper {
    /// What its frames have, and what its line ends with.
    pub fn name(self) -> String {
        format!("p{:08x}", self.id)
    }

    /// What each of its frames starts with.
    pub fn frame_start(self) -> String {
        format!("\x1b{}{};", frames::OPENING, self.name())
    }

    /// What it reads first: its script between two names, whose length shows that it has come whole. Keys or a terminal's
    /// late answer may be ahead of that, and push some of the padding out.
    pub fn script(self) -> String {
        let script = shrink(include_str!("helper.sh"));
        let checked = |length: usize| format!("y=${{y%$1*}};[ ${{#y}} = {length:04} ]||exit {GARBLED};{script}");
        format!("{0}{1}{0}{2}", self.name(), checked(checked(0).len()), ".".repeat(PADDING_BYTES))
    }

    /// The line that starts it in a shell of `kind`. In a pane it writes to the tty of tmux's `client`.
    ///
    /// Every shell takes the quoted part as it is, since that has no `'`, `!` or `\\`.
    pub fn line(self, kind: Kind, client: Option<&Client>) -> String {
        let (name, count) = (self.name(), self.script().len());
        let output = client.map_or(String::new(), |client| format!("exec>{};", client.tty));
        let is_xonsh = kind.dialect().is_some_and(|dialect| dialect.names[0] == "xonsh");
        let read = format!("x=$(dd bs=1 count={count} 2>/dev/null)");
        // xonsh gives a job the terminal only after its start, and would leave `stty` or `dd` stopped for good.
        let (early, read) =
            if is_xonsh { (r#"trap "" TTOU TTIN;"#, format!("until {read};do :;done")) } else { ("", read) };
        let reader = format!(
            r#"type dd stty>/dev/null&&s=$(stty -g)||exit {LACKS_TOOLS};{output}{early}trap "stty $s" 0;trap exit 2;stty -icanon -echo min 0 time 250;printf "\033{}$1;H\a";{read};case $x in *$1*$1*)y=${{x#*$1}};eval "${{y%$1*}}";esac;exit {GARBLED}"#,
            frames::OPENING
        );
        let forget = match kind {
            Kind::Bash => {
                format!("case $(history 1) in *{name}*)history -d $(history 1|{{ read -r a _;echo $a;}});esac;")
            }
            _ => String::new(),
        };
        // Under sudo, `~/` is still the home of the shell's user.
        let (sudo, home) = if self.sudo { ("sudo ", "~") } else { ("", "sh") };
        match is_xonsh {
            true => format!("$[{sudo}sh -c r'{reader}' {home} {name}]"),
            false => format!(" {forget}{sudo}sh -c '{reader}' {home} {name}"),
        }
    }

    /// Text near the start of that line, for each kind of shell.
    pub const LINE_STARTS: [&str; 2] = ["case $(history 1) in", "type dd stty"];
}

/// `bytes` as `printf` takes them, in letters, digits and backslashes.
pub fn octal(bytes: &[u8]) -> String {
    bytes.iter().fold(String::with_capacity(4 * bytes.len()), |mut text, &byte| {
        if byte.is_ascii_alphanumeric() {
            text.push(byte.into());
        } else {
            let _ = write!(text, r"\{byte:03o}");
        }
        text
    })
}

/// The command that sets `variable` to `bytes`.
pub fn assign(variable: &str, bytes: &[u8]) -> String {
    format!("{variable}=$(printf '{}x');{variable}=${{{variable}%x}}", octal(bytes))
}

/// One step as it is sent. The helper runs `script` only if its own checksum of that is among `sums`.
pub fn step(script: &str, sums: &[String]) -> String {
    let body = format!(",{},:{script}", sums.join(","));
    format!("{}{body}", 100_000 + body.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_that_the_helper_is_sent_enters_a_line_or_is_a_key_of_ssh_or_tmux() {
        let every_byte: Vec<u8> = (1..=255).collect();
        for text in [Helper::default().script(), writing(), assign("f", &every_byte)] {
            let is_plain = |byte: &u8| (b' '..=b'}').contains(byte) && !b"`@".contains(byte);
            assert!(text.bytes().all(|byte| is_plain(&byte)), "{text}");
        }
    }

    #[test]
    fn the_quoted_part_of_its_line_means_the_same_to_every_shell() {
        let line = Helper { id: 7, sudo: true }.line(Kind::Fish, None);
        let [_, quoted, _] = line.split('\'').collect::<Vec<_>>()[..] else { panic!("{line}") };
        assert!(!quoted.contains('!') && !quoted.contains(r"\\") && !quoted.ends_with('\\'), "{quoted}");
    }
}

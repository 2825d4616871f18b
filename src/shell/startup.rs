//! Starts bash, zsh or fish so that it is hooked from its first prompt, with nothing typed. It still
//! reads the start-up files that it would have read, and is left with no variable of ours exported.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use super::hook::{definitions, install};
use super::{Kind, Nonce};

/// The files through which bash and zsh get to our code.
pub const FILES: [&str; 2] = ["bashrc", ".zshenv"];

/// What each of them holds. The code comes in a variable, so sessions of any release can share them.
pub const FILE_TEXT: &str = "# pairtty starts shells through this file.\neval \"$PAIRTTY_STARTUP\"\n";

const VARIABLE: &str = "PAIRTTY_STARTUP";

/// What a login bash reads (bash(1), "Invocation").
const PROFILES: &str = "[ ! -r /etc/profile ] || . /etc/profile
if [ -r ~/.bash_profile ]; then . ~/.bash_profile
elif [ -r ~/.bash_login ]; then . ~/.bash_login
elif [ -r ~/.profile ]; then . ~/.profile; fi";

/// How each shell loads kitty's prompt marks and its report of the folder, unless the person's own files have. The other
/// features are left off, since the person's choice of them is not known.
const KITTY: [(Kind, &str); 3] = [
    (
        Kind::Bash,
        r#"[[ ${_ksi_prompt[*]-} || ! -r $KITTY_INSTALLATION_DIR/shell-integration/bash/kitty.bash ]] ||
{ KITTY_SHELL_INTEGRATION='no-cursor no-title no-complete no-sudo'
. "$KITTY_INSTALLATION_DIR/shell-integration/bash/kitty.bash";};"#,
    ),
    (
        Kind::Zsh,
        r#"[[ ! -r $KITTY_INSTALLATION_DIR/shell-integration/zsh/kitty-integration ]] || {
KITTY_SHELL_INTEGRATION='no-cursor no-title no-complete no-sudo'
autoload -Uz -- "$KITTY_INSTALLATION_DIR/shell-integration/zsh/kitty-integration"
kitty-integration; unfunction kitty-integration;}"#,
    ),
    (
        Kind::Fish,
        r#"for __ptk in $KITTY_INSTALLATION_DIR/shell-integration/fish/vendor_conf.d/*.fish
set -g KITTY_SHELL_INTEGRATION 'no-cursor no-title no-complete no-sudo'; source $__ptk; end;"#,
    ),
];

/// A command, and what to add to its environment.
#[derive(Debug, Default)]
pub struct Launch {
    pub words: Vec<OsString>,
    pub variables: Vec<(&'static str, OsString)>,
}

/// What is needed to start a hooked shell.
pub struct Startup<'a> {
    pub nonce: Nonce,
    /// Makes the folder that holds [`FILES`].
    pub folder: &'a dyn Fn() -> Option<PathBuf>,
    pub environment: &'a dyn Fn(&str) -> Option<OsString>,
    /// Whether the shell is Apple's bash, which can be hooked only through an rcfile.
    pub ignores_env: bool,
    /// What it runs after its start-up files: nothing, or commands that end with a semicolon.
    pub prelude: &'a str,
}

fn quoted(text: &OsStr) -> Option<String> {
    Some(format!("'{}'", text.to_str()?.replace('\'', r"'\''")))
}

impl Startup<'_> {
    /// How to start `command` hooked. None unless it is a shell whose every flag we know.
    pub fn launch(&self, command: &[OsString]) -> Option<Launch> {
        let words: Vec<&str> = command.iter().map(|word| word.to_str()).collect::<Option<_>>()?;
        let (program, flags) = words.split_first()?;
        let mut launch = match Kind::interactive(&words.iter().map(|&word| word.into()).collect::<Vec<_>>())? {
            Kind::Bash => self.bash(flags)?,
            Kind::Zsh => self.zsh(flags)?,
            Kind::Fish => {
                let code =
                    format!("{}{}{}", self.prelude, self.integration(Kind::Fish), definitions(Kind::Fish, self.nonce));
                let words = flags.iter().map(OsString::from).chain(["-C".into(), code.into()]);
                Launch { words: words.collect(), variables: Vec::new() }
            }
            Kind::Sh | Kind::Other(_) => return None,
        };
        launch.words.insert(0, program.into());
        Some(launch)
    }

    /// The line that puts back the variable `name`, which we set to start the shell.
    fn restore(&self, name: &str) -> Option<String> {
        (self.environment)(name).map_or(Some(format!("unset {name}")), |old| Some(format!("{name}={}", quoted(&old)?)))
    }

    /// What loads kitty's shell integration, which kitty gives only to a shell that it starts itself.
    fn integration(&self, kind: Kind) -> &'static str {
        let is_kitty = (self.environment)("TERM").is_some_and(|term| term == "xterm-kitty")
            && (self.environment)("KITTY_INSTALLATION_DIR").is_some()
            && (self.environment)("KITTY_SHELL_INTEGRATION").is_none();
        KITTY.iter().find(|(known, _)| is_kitty && *known == kind).map_or("", |(_, code)| code)
    }

    fn bash(&self, flags: &[&str]) -> Option<Launch> {
        let (mut login, mut profile, mut rc) = (false, true, Some("~/.bashrc".to_owned()));
        let (mut kept, mut rest) = (Vec::new(), flags.iter());
        while let Some(&flag) = rest.next() {
            match flag {
                "--rcfile" | "--init-file" => {
                    let file = rest.next()?;
                    let file = quoted(format!("{}{file}", if file.contains('/') { "" } else { "./" }).as_ref())?;
                    rc = rc.and(Some(file));
                    continue;
                }
                "--norc" => rc = None,
                "--noprofile" => profile = false,
                "--login" | "-l" | "-il" | "-li" => login = true,
                "-i" | "--noediting" => {}
                _ => return None,
            }
            kept.push(OsString::from(flag));
        }
        // bash expands `$ENV` as it would a word in double quotes.
        let file = (self.folder)()?.join(FILES[0]);
        if (self.environment)("POSIXLY_CORRECT").is_some() || file.to_str()?.contains(['$', '`', '\\']) {
            return None;
        }
        let mut launch = Launch::default();
        let start = match rc.filter(|_| !login) {
            Some(rc) => {
                launch.words = vec!["--rcfile".into(), file.into()];
                format!("[ ! -r {rc} ] || . {rc}")
            }
            None if self.ignores_env => return None,
            // Such a bash reads no rcfile. In POSIX mode it reads `$ENV`, and nothing else.
            None => {
                launch.words = vec!["--posix".into()];
                launch.variables.push(("ENV", file.into()));
                let history = if (self.environment)("HISTFILE").is_some() { "" } else { "HISTFILE=~/.bash_history" };
                let profiles = if login && profile { PROFILES } else { "" };
                format!("{}\nset +o posix\nshopt -u inherit_errexit 2>&-\n{history}\n{profiles}", self.restore("ENV")?)
            }
        };
        // All that can be done before the person's files is, since those may set a trap, an alias or `set -v`.
        let hook = quoted(definitions(Kind::Bash, self.nonce).as_ref())?;
        let code = format!(
            "unset {VARIABLE}\n((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] < 404)) || eval {hook}\n{{ {start}\n}};{}{}{}",
            self.prelude,
            self.integration(Kind::Bash),
            install(Kind::Bash)
        );
        launch.words.extend(kept);
        launch.variables.push((VARIABLE, code.into()));
        Some(launch)
    }

    fn zsh(&self, flags: &[&str]) -> Option<Launch> {
        let (bare, kept): (Vec<&str>, _) = flags.iter().partition(|flag| ["-f", "--no-rcs"].contains(flag));
        kept.iter().all(|flag| ["-i", "-l", "-il", "-li", "--login", "-d"].contains(flag)).then_some(())?;
        let own = r#"[[ ! -r ${ZDOTDIR-$HOME}/.zshenv ]] || . "${ZDOTDIR-$HOME}/.zshenv""#;
        let start = if bare.is_empty() { own } else { "unsetopt rcs" };
        // `sched` runs it after the start-up files and the first precmd functions, just before the prompt.
        let (restore, hook) = (self.restore("ZDOTDIR")?, definitions(Kind::Zsh, self.nonce));
        let (install, integration) = (install(Kind::Zsh), self.integration(Kind::Zsh));
        let first = quoted(format!("{}{install}", self.prelude).as_ref())?;
        let code = format!("unset {VARIABLE}\n{restore}\n{hook}\nsched +0 {first}\n{start}\n{integration}");
        Some(Launch {
            words: kept.into_iter().map(OsString::from).collect(),
            variables: vec![("ZDOTDIR", (self.folder)()?.into()), (VARIABLE, code.into())],
        })
    }
}

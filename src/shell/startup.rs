//! Starts bash, zsh or fish so that it is hooked from its first prompt, with nothing typed. It still
//! reads the start-up files that it would have read, and is left with no variable of ours exported.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use super::hook::hook;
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
                let words = flags.iter().map(OsString::from).chain(["-C".into(), hook(Kind::Fish, self.nonce).into()]);
                Launch { words: words.collect(), variables: Vec::new() }
            }
            Kind::Sh => return None,
        };
        launch.words.insert(0, program.into());
        Some(launch)
    }

    /// The line that puts back the variable `name`, which we set to start the shell.
    fn restore(&self, name: &str) -> Option<String> {
        (self.environment)(name).map_or(Some(format!("unset {name}")), |old| Some(format!("{name}={}", quoted(&old)?)))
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
            // Such a bash reads no rcfile. In POSIX mode it reads `$ENV`, and nothing else.
            None => {
                launch.words = vec!["--posix".into()];
                launch.variables.push(("ENV", file.into()));
                let history = if (self.environment)("HISTFILE").is_some() { "" } else { "HISTFILE=~/.bash_history" };
                let profiles = if login && profile { PROFILES } else { "" };
                format!("{}\nset +o posix\nshopt -u inherit_errexit 2>&-\n{history}\n{profiles}", self.restore("ENV")?)
            }
        };
        let hook = quoted(hook(Kind::Bash, self.nonce).as_ref())?;
        let code =
            format!("unset {VARIABLE}\n{start}\n((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] < 404)) || eval {hook}");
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
        let (restore, hook) = (self.restore("ZDOTDIR")?, hook(Kind::Zsh, self.nonce));
        let code = format!(
            "unset {VARIABLE}\n{restore}\n__ptf() {{ {hook};__ptd;__ptp;unset -f __ptf }}\nsched +0 __ptf\n{start}"
        );
        Some(Launch {
            words: kept.into_iter().map(OsString::from).collect(),
            variables: vec![("ZDOTDIR", (self.folder)()?.into()), (VARIABLE, code.into())],
        })
    }
}

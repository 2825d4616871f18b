//! What is at a path on the far side.

use super::helper::{Helper, Part, Step, TRIES, garbled};
use crate::model::{Code, Error, Result, Stamp, stable_hash};
use crate::shell::files::assign;

pub struct Found {
    pub machine: String,
    /// Whole, and without links if the far side can tell.
    pub path: String,
    /// The letters of the tests that it passes, of `efdrw`.
    tests: String,
    /// What `ls -ln` has said of it.
    listing: String,
    pub size: u64,
    sudo: bool,
}

impl Found {
    /// Makes `path` the helper's file, or if that is a folder, the file `name` in it. The script `then` follows if it can be
    /// read, and what that sends is returned too.
    pub fn look(helper: &mut Helper<'_>, path: &str, name: Option<&str>, then: &str) -> Result<(Self, Option<Part>)> {
        let (encoding, sudo) = (helper.line.host.encoding, helper.line.act.helper.sudo);
        let encoded = |text: &str| encoding.map_or(text.into(), |encoding| encoding.encode_from(&mut text.into()));
        let (base, rest) = match path.strip_prefix("~/") {
            Some(rest) => ("${h%/}/", rest),
            None => (if path.starts_with('/') { "" } else { "${PWD%/}/" }, path),
        };
        let test = if path.ends_with('/') { ":" } else { r#"[ -d "$f" ]"# };
        let within = name.map(|name| format!("{};{test}&&f=${{f%/}}/$y;", assign("y", &encoded(name))));
        let script = format!(
            "{};f={base}$f;{}look;case $k in *f*r*){then};esac",
            assign("f", &encoded(rest)),
            within.unwrap_or_default()
        );
        for _ in 0..TRIES {
            let mut parts = helper.step(Step { script: script.clone(), ..Step::default() })?.into_iter();
            let Some(said) = parts.next().and_then(|part| helper.checked(&part)) else { continue };
            let said =
                encoding.map_or_else(|| String::from_utf8_lossy(&said).into(), |encoding| encoding.decoder()(&said));
            let [tests, machine, listing, path] =
                said.splitn(4, '\n').map(String::from).collect::<Vec<_>>().try_into().map_err(|_| garbled())?;
            let size = listing.split_whitespace().nth(4).and_then(|size| size.parse().ok());
            if size.is_none() && tests.contains('f') {
                return Err(Error::new(
                    Code::Unsupported,
                    "the far side's ls -ln gives no size in its fifth column; use run",
                ));
            }
            helper.line.signals.facts.lock().0 = Some(format!("{machine}:{path}"));
            return Ok((Self { machine, path, tests, listing, size: size.unwrap_or(0), sudo }, parts.next()));
        }
        Err(garbled())
    }

    pub fn exists(&self) -> bool {
        self.tests.contains('e')
    }

    /// Refuses anything but a plain file that passes the `test` for being read or written.
    pub fn check(&self, test: char) -> Result<()> {
        let (path, passes) = (&self.path, |test| self.tests.contains(test));
        let cure = if self.sudo { "" } else { "; it takes sudo" };
        let denied = |verb| Err(Error::new(Code::Failed, format!("this shell's user may not {verb} {path:?}{cure}")));
        match () {
            () if passes('f') && passes(test) => Ok(()),
            () if passes('f') => denied(if test == 'r' { "read" } else { "write" }),
            () if passes('d') => Err(Error::bad_argument(format!("{path:?} is a folder; name a file"))),
            () if passes('e') => Err(Error::bad_argument(format!("{path:?} is a device, a pipe or a socket; use run"))),
            () if self.listing.contains("denied") => denied("reach"),
            () => Err(Error::bad_argument(format!("there is no file {path:?}"))),
        }
    }

    /// Its mode and its owner, as `chmod` and `chown` take them.
    pub fn mode_and_owner(&self) -> (String, String) {
        let words: Vec<&str> = self.listing.split_whitespace().collect();
        let letters = words.first().into_iter().flat_map(|word| word.bytes().skip(1).take(9));
        let mode = letters.enumerate().fold(0, |mode, (at, letter)| {
            let special = u32::from(b"sStT".contains(&letter)) << (11 - at / 3);
            mode | special | u32::from(letter.is_ascii_lowercase()) << (8 - at)
        });
        let id = |at: usize| words.get(at).and_then(|word| word.parse::<u32>().ok()).unwrap_or(u32::MAX);
        (format!("{mode:o}"), format!("{}:{}", id(2), id(3)))
    }

    /// For contents with the far side's checksum `sum`.
    pub fn stamp(&self, sum: &str) -> Stamp {
        let file = stable_hash(format!("{}:{}", self.machine, self.path).as_bytes());
        Stamp { file, contents: stable_hash(sum.as_bytes()) }
    }
}

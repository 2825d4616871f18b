//! Finds a program by its bare name, and writes its command line.

use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::os::windows::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// `PATHEXT` as Windows sets it. MCP clients take it out of the environment.
pub const EXTENSIONS: &str = ".COM;.EXE;.BAT;.CMD;.VBS;.VBE;.JS;.JSE;.WSF;.WSH;.MSC";

/// Where the shells are under the system's folder, should `PATH` not say.
const SHELL_FOLDERS: [&str; 2] = ["System32", r"System32\WindowsPowerShell\v1.0"];

fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

pub fn system_folder() -> PathBuf {
    variable("SystemRoot").unwrap_or_else(|| r"C:\Windows".into()).into()
}

/// cmd.exe, which runs shell lines and batch files.
pub fn interpreter() -> PathBuf {
    system_folder().join(r"System32\cmd.exe")
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| extensions.iter().any(|known| found.eq_ignore_ascii_case(known)))
}

/// Whether it can be started without asking the registry what opens it.
pub fn is_startable(path: &Path) -> bool {
    has_extension(path, &["exe", "com", "bat", "cmd"])
}

/// The files that `name` may mean, in order. A path is taken from `folder`. A bare name is looked for in `PATH`,
/// and never in `folder`, which anyone may have put a file in.
pub fn candidates(name: &Path, folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let mut places = vec![folder.join(name)];
    if name.file_name() == Some(name.as_os_str()) {
        let listed = std::env::split_paths(&variable("PATH").unwrap_or_default()).collect::<Vec<_>>();
        let all = listed.into_iter().chain(SHELL_FOLDERS.map(|folder| system_folder().join(folder)));
        places = all.filter(|place| place.is_absolute()).map(|place| place.join(name)).collect();
    }
    let extensions = std::env::var("PATHEXT").ok().filter(|list| !list.is_empty()).unwrap_or_else(|| EXTENSIONS.into());
    let extended = move |path: PathBuf| {
        let with = |extension: &str| PathBuf::from_iter([[path.as_os_str(), extension.as_ref()].join(OsStr::new(""))]);
        [""].into_iter().chain(extensions.to_lowercase().split(';')).map(with).collect::<Vec<_>>()
    };
    // A Store app's alias is a link that can't be followed.
    places.into_iter().flat_map(extended).filter(|path| path.symlink_metadata().is_ok() && !path.is_dir())
}

/// Adds `word` so that the C runtime reads it back as it is.
fn push_word(line: &mut Vec<u16>, word: &OsStr, always_quoted: bool) {
    let (quote, backslash) = (u16::from(b'"'), u16::from(b'\\'));
    let is_plain = |byte: &u8| !b" \t\n\x0b\"".contains(byte);
    if !always_quoted && !word.is_empty() && word.as_encoded_bytes().iter().all(is_plain) {
        return line.extend(word.encode_wide());
    }
    // Backslashes are doubled only before a quote.
    let mut backslashes = 0;
    line.push(quote);
    for unit in word.encode_wide() {
        line.extend(std::iter::repeat_n(backslash, if unit == quote { backslashes + 1 } else { 0 }).chain([unit]));
        backslashes = if unit == backslash { backslashes + 1 } else { 0 };
    }
    line.extend(std::iter::repeat_n(backslash, backslashes).chain([quote]));
}

/// The file to start for `program`, and its command line, with a NUL at its end.
pub fn command_line(program: &Path, arguments: &[&OsStr]) -> io::Result<(PathBuf, Vec<u16>)> {
    let has_any = |word: &OsStr, bytes: &[u8]| word.as_encoded_bytes().iter().any(|byte| bytes.contains(byte));
    let words = || [program.as_os_str()].into_iter().chain(arguments.iter().copied());
    let is_batch = has_extension(program, &["bat", "cmd"]);
    if words().any(|word| has_any(word, if is_batch { b"\0\"%\r\n" } else { b"\0" })) {
        let message = "a batch file can't be given a quote, a % or a line break, nor any program a NUL";
        return Err(io::Error::new(ErrorKind::InvalidInput, message));
    }
    let mut line = Vec::new();
    let is_cmd = program.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case("cmd"));
    // After these, cmd.exe takes off the outer quotes and reads the rest by rules of its own.
    let verbatim = match arguments {
        [.., s, c, _] if is_cmd && s.eq_ignore_ascii_case("/s") && c.eq_ignore_ascii_case("/c") => {
            Some(arguments.len())
        }
        _ => None,
    };
    for (index, word) in words().enumerate() {
        line.extend((index > 0).then_some(u16::from(b' ')));
        match verbatim == Some(index) {
            true => line.extend([OsStr::new("\""), word, OsStr::new("\"")].into_iter().flat_map(OsStr::encode_wide)),
            false => push_word(&mut line, word, is_batch && has_any(word, b"&|<>^(),;=")),
        }
    }
    if is_batch {
        line = "cmd.exe /d /v:off /s /c \"".encode_utf16().chain(line).chain("\"".encode_utf16()).collect();
    }
    line.push(0);
    Ok((if is_batch { interpreter() } else { program.into() }, line))
}

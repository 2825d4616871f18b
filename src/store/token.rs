//! `token/`: the bearer token of each address that `mcp --listen` has served at. A file is the token and nothing else, so
//! that a shell can read it. Each address has its own, since one may offer less than another.

use std::io::{self, ErrorKind};
use std::path::PathBuf;

use super::Home;
use super::served::file_stem;
use crate::model::{Address, Error, Result};
use crate::{config, sys};

/// By this a token is masked in transcripts.
const PREFIX: &str = "pairtty_mcp_";

/// A token that the person has written must be at least this long.
const LEAST_CHARS: usize = 32;

pub struct Token {
    pub secret: String,
    pub path: PathBuf,
}

fn read_or_make(home: &Home, address: &Address) -> io::Result<Token> {
    let path = home.folder("token")?.join(file_stem(address));
    let text = match std::fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let text = format!("{PREFIX}{}\n", sys::secret());
            sys::fs::replace_private(&path, text.as_bytes())?;
            text
        }
        read => config::decode(&read?),
    };
    Ok(Token { secret: text.trim().into(), path })
}

impl Token {
    /// The token of `address`, which stays the same until its file is removed.
    pub fn of(home: &Home, address: &Address) -> Result<Self> {
        let unusable = |error| Error::failed(format_args!("keep a token in {}", home.path().display()), error);
        let token = read_or_make(home, address).map_err(unusable)?;
        if token.secret.len() < LEAST_CHARS || !token.secret.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::bad_argument(format!(
                "{} must hold one token of at least {LEAST_CHARS} ASCII characters, without blanks; remove it to get a new one",
                token.path.display()
            )));
        }
        Ok(token)
    }
}

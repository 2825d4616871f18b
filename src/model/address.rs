//! Addresses, as socket-pty writes them.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Error;

/// Where a host listens.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Address {
    Unix(PathBuf),
    /// A port of 127.0.0.1.
    Tcp(u16),
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let loopback = |rest: &str| rest.strip_prefix("127.0.0.1:").or(rest.strip_prefix("localhost:"))?.parse().ok();
        let address = match text.trim().split_once(':') {
            Some(("unix", path)) if !path.is_empty() && !path.contains('\0') => Some(Self::Unix(path.into())),
            Some(("tcp", rest)) => loopback(rest).map(Self::Tcp),
            _ => None,
        };
        address.ok_or_else(|| {
            let text: String = text.chars().take(200).collect();
            Error::bad_argument(format!("{text:?} is not an address; write unix:PATH or tcp:127.0.0.1:PORT"))
        })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unix(path) => write!(f, "unix:{}", path.display()),
            Self::Tcp(port) => write!(f, "tcp:127.0.0.1:{port}"),
        }
    }
}

impl TryFrom<String> for Address {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl From<Address> for String {
    fn from(address: Address) -> Self {
        address.to_string()
    }
}

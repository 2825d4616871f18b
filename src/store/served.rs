//! `address/`: which session `serve` last put at an address, and the token that a port asks for.

use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Home;
use crate::model::{Address, Name, stable_hash};
use crate::sys;

/// The version of this file's format. Fields may be added without raising it.
const FORMAT: u32 = 1;

/// A session at an address of the person's choice.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Served {
    format: u32,
    pub address: Address,
    pub name: Name,
    pub id: String,
    pub token: Option<String>,
}

/// What a file for `address` is called.
pub(super) fn file_stem(address: &Address) -> String {
    match address {
        Address::Tcp(port) => format!("tcp-{port}"),
        Address::Unix(path) => format!("unix-{:016x}", stable_hash(path.as_os_str().as_encoded_bytes())),
    }
}

fn path(home: &Home, address: &Address) -> io::Result<PathBuf> {
    Ok(home.folder("address")?.join(file_stem(address) + ".json"))
}

impl Served {
    /// Writes the file, with a new token if `address` is a port.
    pub fn create(home: &Home, address: Address, name: Name, id: String) -> io::Result<Self> {
        let token = matches!(address, Address::Tcp(_)).then(sys::secret);
        let served = Self { format: FORMAT, address, name, id, token };
        sys::fs::replace_private(&path(home, &served.address)?, &serde_json::to_vec(&served)?)?;
        Ok(served)
    }

    pub fn load(home: &Home, address: &Address) -> Option<Self> {
        let served: Self = serde_json::from_slice(&std::fs::read(path(home, address).ok()?).ok()?).ok()?;
        Some(served).filter(|served| served.address == *address && served.format <= FORMAT)
    }
}

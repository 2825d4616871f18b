//! The programs that the far side has, and this side's half of each.

use std::io::{Read, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use md5::Md5;
use sha2::{Digest, Sha256};

use crate::model::{Code, Error, Result};
use crate::shell::files::octal;
use crate::store::Contents;

static CKSUM: crc::Crc<u32, crc::Table<16>> = crc::Crc::<u32, crc::Table<16>>::new(&crc::CRC_32_CKSUM);

/// So much is compressed to see whether the rest is worth it.
const SAMPLE_BYTES: usize = 16 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sum {
    Sha256,
    Md5,
    Cksum,
}

impl Sum {
    pub const ALL: [Self; 3] = [Self::Sha256, Self::Md5, Self::Cksum];

    pub fn name(self) -> &'static str {
        ["sha256", "md5", "cksum"][self as usize]
    }

    /// As the far side's program prints it.
    pub fn of(self, bytes: &[u8]) -> String {
        let mut hasher = Hasher::new(self);
        hasher.add(bytes);
        hasher.sum()
    }
}

/// A file's size, its SHA-256, and the checksum that the far side can make of it.
#[derive(Clone)]
pub struct Hasher {
    pub size: u64,
    sha256: Sha256,
    md5: Option<Md5>,
    cksum: Option<crc::Digest<'static, u32, crc::Table<16>>>,
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Hasher {
    pub fn new(sum: Sum) -> Self {
        let (md5, cksum) = ((sum == Sum::Md5).then(Md5::new), (sum == Sum::Cksum).then(|| CKSUM.digest()));
        Self { size: 0, sha256: Sha256::new(), md5, cksum }
    }

    pub fn add(&mut self, bytes: &[u8]) {
        self.size += bytes.len() as u64;
        self.sha256.update(bytes);
        self.md5.iter_mut().for_each(|md5| md5.update(bytes));
        self.cksum.iter_mut().for_each(|cksum| cksum.update(bytes));
    }

    pub fn sum(&self) -> String {
        match self.clone() {
            Self { md5: Some(md5), .. } => hex(&md5.finalize()),
            // POSIX has the size follow the data, in as few bytes as it takes.
            Self { cksum: Some(mut cksum), size, .. } => {
                cksum.update(&size.to_le_bytes()[..8 - size.leading_zeros() as usize / 8]);
                cksum.finalize().to_string()
            }
            Self { sha256, .. } => hex(&sha256.finalize()),
        }
    }

    pub fn contents(&self) -> Contents {
        Contents { size: self.size, sha256: Some(hex(&self.sha256.clone().finalize())) }
    }
}

pub fn contents_of(bytes: &[u8]) -> Contents {
    Contents { size: bytes.len() as u64, sha256: Some(Sum::Sha256.of(bytes)) }
}

/// What the helper has found.
#[derive(Clone, Debug)]
pub struct Tools {
    pub sum: Sum,
    /// The encoder, and then the other programs.
    names: Vec<String>,
}

fn missing(what: &str) -> Error {
    Error::new(Code::Unsupported, format!("the far side has {what}; have it installed, or use run"))
}

impl Tools {
    /// Reads the helper's list, which starts with its checksum of a newline.
    pub fn listed(list: &str) -> Result<Self> {
        let (sum, names) = list.split_once(',').unwrap_or_default();
        let names: Vec<String> = names.split(',').map(String::from).collect();
        match (Sum::ALL.into_iter().find(|known| known.of(b"\n") == sum), names[0].is_empty()) {
            (Some(sum), false) => {
                Some(Self { sum, names }).filter(|tools| tools.has("ls")).ok_or_else(|| missing("no ls"))
            }
            (Some(_), true) => Err(missing("none of base64, openssl, od and hexdump, and one must encode the file")),
            (None, false) => {
                Err(missing("none of sha256sum, shasum, openssl, md5sum and cksum, and one must check the file"))
            }
            (None, true) => {
                Err(missing("no encoder (base64, openssl, od or hexdump) and no checksum (sha256sum, md5sum or cksum)"))
            }
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.names.iter().any(|known| known == name)
    }

    pub fn check_writing(&self) -> Result<()> {
        let lacking: Vec<&str> = ["cat", "mv", "rm", "chmod"].into_iter().filter(|name| !self.has(name)).collect();
        if lacking.is_empty() {
            Ok(())
        } else {
            Err(missing(&format!("no {}, which writing takes", lacking.join(", "))))
        }
    }

    /// What the far side has encoded as `text`.
    pub fn decode(&self, text: &[u8]) -> Option<Vec<u8>> {
        if self.has("base64") || self.has("openssl") {
            return STANDARD.decode(text).ok();
        }
        text.chunks(2).map(|pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok()).collect()
    }

    /// The pipeline that prints `bytes`, and the part of it that encodes them.
    pub fn printing(&self, bytes: &[u8]) -> (String, String) {
        if self.has("base64") {
            let text = STANDARD.encode(bytes);
            (format!("printf %s {text}|base64 -d"), text)
        } else if self.has("openssl") {
            let text = bytes.chunks(48).map(|line| STANDARD.encode(line)).collect::<Vec<_>>().join(" ");
            (format!(r#"printf "%s\n" {text}|openssl base64 -d"#), text)
        } else {
            let text = octal(bytes);
            (format!(r#"printf "{text}""#), text)
        }
    }
}

fn gzip(bytes: &[u8], level: Compression) -> Option<Vec<u8>> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::with_capacity(bytes.len() / 2), level);
    encoder.write_all(bytes).and_then(|()| encoder.finish()).ok()
}

/// Whether the middle of `bytes` shrinks by a tenth.
pub fn compresses(bytes: &[u8]) -> bool {
    let sample = &bytes[bytes.len().saturating_sub(SAMPLE_BYTES) / 2..][..bytes.len().min(SAMPLE_BYTES)];
    gzip(sample, Compression::fast()).is_some_and(|small| small.len() < sample.len() / 10 * 9)
}

/// `bytes` as gzip has them, if that is worth it. A link that `is_slow` is worth more effort.
pub fn compressed(bytes: &[u8], is_slow: bool) -> Option<Vec<u8>> {
    compresses(bytes).then(|| gzip(bytes, if is_slow { Compression::best() } else { Compression::fast() }))?
}

/// None unless it is whole, and has at most `most` bytes.
pub fn expanded(bytes: &[u8], most: usize) -> Option<Vec<u8>> {
    let mut plain = Vec::new();
    flate2::read::GzDecoder::new(bytes).take(most as u64 + 1).read_to_end(&mut plain).ok()?;
    Some(plain).filter(|plain| plain.len() <= most)
}

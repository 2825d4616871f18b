//! The encoding of a program or a device that doesn't speak UTF-8. Everything else in pairtty does.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The upper half of the IBM PC's code page, which BIOS consoles use and the web's encodings lack.
const CP437: &str = "ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒáíóúñÑªº¿⌐¬½¼¡«»░▒▓│┤╡╢╖╕╣║╗╝╜╛┐\
    └┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈°∙·√ⁿ²■\u{a0}";

/// An encoding that agrees with ASCII on escape sequences.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Encoding {
    Cp437,
    Web(&'static encoding_rs::Encoding),
}

impl Encoding {
    /// None stands for UTF-8. The error completes the sentence "… is not".
    pub fn named(name: &str) -> Result<Option<Self>, String> {
        let name = name.to_ascii_lowercase().replace("latin-", "latin");
        match encoding_rs::Encoding::for_label(name.as_bytes()) {
            _ if ["cp437", "ibm437"].contains(&name.as_str()) => Ok(Some(Self::Cp437)),
            Some(found) if found == encoding_rs::UTF_8 => Ok(None),
            Some(found) if found.is_ascii_compatible() => Ok(Some(Self::Web(found))),
            _ => Err("an encoding for terminals; use one like utf-8, latin1, cp437, koi8-r, gbk or shift_jis".into()),
        }
    }

    /// None if it has no such character.
    pub fn encode(self, c: char) -> Option<Vec<u8>> {
        match self {
            _ if c.is_ascii() => Some(vec![c as u8]),
            Self::Cp437 => CP437.chars().position(|known| known == c).map(|at| vec![0x80 + at as u8]),
            Self::Web(encoding) => {
                let text = c.to_string();
                let (bytes, _, is_lacking) = encoding.encode(&text);
                // Shift_JIS would send a yen sign as a backslash.
                (!is_lacking && !bytes.is_ascii()).then(|| bytes.into())
            }
        }
    }

    /// Encodes the whole characters in `utf8`, and leaves the start of the next there. One that it lacks is dropped.
    pub fn encode_from(self, utf8: &mut Vec<u8>) -> Vec<u8> {
        let (mut encoded, mut left) = (Vec::new(), Vec::new());
        for chunk in utf8.utf8_chunks() {
            // A mouse report is no text.
            encoded.append(&mut left);
            encoded.extend(chunk.valid().chars().filter_map(|c| self.encode(c)).flatten());
            left.extend(chunk.invalid());
        }
        if str::from_utf8(&left).is_err_and(|error| error.error_len().is_some()) {
            encoded.append(&mut left);
        }
        *utf8 = left;
        encoded
    }

    /// What turns a stream into UTF-8, however that is split.
    pub fn decoder(self) -> impl FnMut(&[u8]) -> String + Send {
        let upper: Vec<char> = CP437.chars().collect();
        let mut web =
            if let Self::Web(encoding) = self { Some(encoding.new_decoder_without_bom_handling()) } else { None };
        move |bytes| match &mut web {
            None => bytes
                .iter()
                .map(|&byte| byte.checked_sub(0x80).map_or(byte.into(), |at| upper[usize::from(at)]))
                .collect(),
            Some(decoder) => {
                let mut text = String::with_capacity(decoder.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
                let _ = decoder.decode_to_string(bytes, &mut text, false);
                text
            }
        }
    }
}

impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if let Self::Web(encoding) = self { encoding.name() } else { "cp437" })
    }
}

impl From<Encoding> for String {
    fn from(encoding: Encoding) -> Self {
        encoding.to_string()
    }
}

impl TryFrom<String> for Encoding {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        Self::named(&name)?.ok_or(name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_goes_there_and_back_a_byte_at_a_time() {
        for (name, text, bytes) in [
            ("Latin-1", "aé", &b"a\xe9"[..]),
            ("cp437", "Ç─\u{a0}", b"\x80\xc4\xff"),
            ("gbk", "汉x", b"\xba\xbax"),
            ("shift_jis", "表\x1b", b"\x95\x5c\x1b"),
        ] {
            let (encoding, mut typed) = (Encoding::named(name).unwrap().unwrap(), Vec::new());
            let encoded = text.bytes().flat_map(|byte| {
                typed.push(byte);
                encoding.encode_from(&mut typed)
            });
            assert_eq!(encoded.collect::<Vec<_>>(), bytes);
            assert_eq!(bytes.chunks(1).map(encoding.decoder()).collect::<String>(), text);
            assert_eq!(encoding.encode('😀'), None);
        }
        assert_eq!(Encoding::named("UTF8"), Ok(None));
        assert!(["utf-16", "iso-2022-jp", "ebcdic"].into_iter().all(|name| Encoding::named(name).is_err()));
    }
}

//! Tells text that is made of words from text that was generated.

/// For each letter, those that commonly follow it. These pairs are about 98.5% of all in the words of Debian's manuals.
#[rustfmt::skip]
const FOLLOWERS: [&str; 26] = [
    "bcdfgiklmnprstuvwxy", "aeilorsuy", "acehiklorstuy", "adeilorsu", "abcdefgilmnopqrstvwxy", "aefilortuy",
    "aceghilnorsu", "aeimortuy", "abcdefglmnoprstvxz", "esu", "aeis", "adegilopstuvy", "abeilmopsuy", "acdefgiklmnopstuvy",
    "abcdfgijklmnoprstuvwx", "adehiloprstuy", "u", "abcdefgiklmnoprstuvwy", "acefhiklmopstuwy", "acdehilmoprstuwy",
    "abcdefgilmnprst", "aeio", "aehilnors", "aceipt", "imnopst", "ae",
];

/// Words that have digits.
const NUMBERED: &str = "base32 base64 b64 sha1 sha224 sha256 sha384 sha512 md5 utf8 utf16 oauth2 auth0 x509 pkcs1 pkcs8 pkcs11 \
                        pkcs12 p12 aes128 aes256 hs256 rs256 es256 ed25519 argon2 pbkdf2 krb5 s3 ec2 k8s k3s v1 v2 v3 v4 ipv4 \
                        ipv6 u8 u16 u32 u64 u128 i8 i16 i32 i64 int32 int64 uint8 uint32 uint64 win32 log4j i18n 2fa";

/// Signs that join words, in names, paths and sentences.
const SEPARATORS: &[u8] = b"_-./: ";

/// Signs that source code has between names.
const PUNCTUATION: &[u8] = b"()[]<>,;'\"&*=";

/// So much of a text is enough to judge it by.
const JUDGED_BYTES: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Randomness {
    /// Only words and numbers: `postgres-auth`, `self.nextToken`, `2.5`.
    Words,
    /// Words with something else, as people choose passwords: `Summer2019!`.
    Mixed,
    Random,
}

fn is_rare(pair: &[u8]) -> bool {
    !FOLLOWERS[usize::from(pair[0].to_ascii_lowercase() - b'a')].as_bytes().contains(&pair[1].to_ascii_lowercase())
}

/// The length of the number, or of the word of camelCase, with which a run of letters and digits starts.
fn first_part(run: &[u8]) -> usize {
    let count = |from: usize, test: fn(&u8) -> bool| run[from..].iter().take_while(|byte| test(byte)).count();
    match count(0, u8::is_ascii_uppercase) {
        0 if run[0].is_ascii_digit() => count(0, u8::is_ascii_digit),
        capitals @ (0 | 1) => capitals + count(capitals, u8::is_ascii_lowercase),
        // The last capital of `HTTPServer` starts a word.
        capitals => capitals - usize::from(count(capitals, u8::is_ascii_lowercase) > 0),
    }
}

/// The words and numbers of a name such as `dbPassword2` or `DB_PASSWORD`.
pub fn parts(name: &str) -> impl Iterator<Item = &str> {
    name.split(|c: char| !c.is_ascii_alphanumeric()).flat_map(|mut run| {
        std::iter::from_fn(move || {
            let part;
            (part, run) = run.split_at((!run.is_empty()).then(|| first_part(run.as_bytes()))?);
            Some(part)
        })
    })
}

/// How many characters of a run of letters and digits belong to no word.
fn odd_characters(run: &str) -> usize {
    let is_number = run.bytes().all(|byte| byte.is_ascii_digit());
    if is_number || (!run.bytes().all(|byte| byte.is_ascii_alphabetic()) && is_listed(NUMBERED, run)) {
        return 0;
    }
    let is_word = |part: &str| {
        let rare = || part.as_bytes().windows(2).filter(|pair| is_rare(pair)).count();
        match part.len() {
            _ if part.as_bytes()[0].is_ascii_digit() => false,
            // An abbreviation.
            ..=3 if part.len() == run.len() => true,
            4 if part.len() == run.len() => rare() <= 1,
            length => length >= 3 && rare() <= (length + 2) / 7,
        }
    };
    let odd = parts(run).filter(|part| !is_word(part));
    // `userId` and `toJSON` have one short word.
    let is_short_word = |part: &str| part.len() == 2 && part.ends_with(char::is_alphabetic) && run.len() > 4;
    let (count, last) = odd.fold((0, ""), |(count, _), part| (count + part.len(), part));
    if count == 2 && is_short_word(last) { 0 } else { count }
}

/// Whether half of `text` is in words of some length, as in `DOT11_AUTH_ALGORITHM` or `--with-libjasper`.
pub fn is_mostly_words(text: &str) -> bool {
    let is_word = |part: &&str| {
        let is_letters = part.starts_with(|c: char| c.is_ascii_alphabetic());
        is_letters
            && part.len() >= 4
            && part.as_bytes().windows(2).filter(|pair| is_rare(pair)).count() <= part.len() / 7
    };
    parts(text).filter(is_word).map(str::len).sum::<usize>() * 2 >= text.len()
}

/// Whether `text` has a sign that joins no words.
pub fn has_sign(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_punctuation() && !SEPARATORS.contains(&byte))
}

/// Whether a run of letters has pairs that words lack, though each of its parts could be a word.
pub fn has_rare_pairs(run: &str) -> bool {
    run.bytes().all(|byte| byte.is_ascii_alphabetic())
        && run.as_bytes().windows(2).filter(|pair| is_rare(pair)).count() > 1
}

/// Whether `word`, in any letter case, is in `list`, which has small letters and a space between its words.
pub fn is_listed(list: &str, word: &str) -> bool {
    let (list, word) = (list.as_bytes(), word.as_bytes());
    let is_at = |at: usize| {
        let (listed, after) = list[at..].split_at_checked(word.len()).unwrap_or_default();
        (at == 0 || list[at - 1] == b' ') && matches!(after, [] | [b' ', ..]) && listed.eq_ignore_ascii_case(word)
    };
    word.first().is_some_and(|first| memchr::memchr_iter(first.to_ascii_lowercase(), list).any(is_at))
        && !word.contains(&b' ')
}

impl Randomness {
    pub fn of(text: &str) -> Self {
        let text = &text[..text.floor_char_boundary(JUDGED_BYTES)];
        let letters: usize = text.split(|c: char| !c.is_ascii_alphanumeric()).map(odd_characters).sum();
        let signs = text.bytes().filter(|byte| byte.is_ascii_punctuation() && !SEPARATORS.contains(byte));
        let (usual, other) = signs.fold((0, 0), |(usual, other), sign| match PUNCTUATION.contains(&sign) {
            true => (usual + 1, other),
            false => (usual, other + 1),
        });
        match letters + 2 * other + usual.max(1) - 1 {
            0 => Self::Words,
            odd if odd * 5 >= text.len() * 2 => Self::Random,
            _ => Self::Mixed,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_chosen_passwords_and_generated_ones_are_told_apart() {
        for (randomness, texts) in [
            (Randomness::Words, "postgres-auth self.nextToken HTTPServer /etc/ssl/x.key 2.5 sha256 userId пароль"),
            (Randomness::Mixed, "hunter2 Summer19 blue7horse tokens[i]"),
            (Randomness::Random, "k9(Lm2)xQ7z qzvkxwjpfhgd 0822455D0A16 123e4567-e89b-12d3-a456 yAnzTFlXXJte"),
        ] {
            texts.split(' ').for_each(|text| assert_eq!(Randomness::of(text), randomness, "{text}"));
        }
    }
}

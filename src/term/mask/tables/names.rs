//! The words that names of secrets are made of, and those that stand around them.

use crate::term::mask::names::Strength::{self, Chosen, Generated, Vague};
use crate::term::mask::secret::Kind::{self, Community, Password, Secret, Token};

/// Where in a name a word counts.
pub enum Place {
    /// Also at the end of a longer word: `PGPASSWORD`.
    End,
    Word,
    /// After one of these words.
    After(&'static str),
}

pub struct Name {
    pub words: &'static str,
    pub place: Place,
    pub kind: Kind,
    pub strength: Strength,
    #[cfg_attr(not(test), expect(dead_code))]
    pub example: &'static str,
}

const fn name(words: &'static str, place: Place, kind: Kind, strength: Strength, example: &'static str) -> Name {
    Name { words, place, kind, strength, example }
}

/// Only a line with one of these can have such a name.
pub const WORDS: &str = "pass|pwd|pw=|pw |pw:|pw\"|psk|secret|token|key|_pat|auth|cred|bearer|salt|pepper|sig=|signature|\
                         community|cookie|sessi|sid=|kennwort|senha|contrase|jwt|encrypt |encrypt=|encrypt\"";

/// What may stand before `key` where that is a secret.
pub const KINDS_OF_KEY: &str = "api access private priv secret encryption decryption crypt cipher signing sign master app \
                            application auth authentication client preshared shared account license licence admin root \
                            server service session subscription unseal recovery hmac write deploy wep wpa validation";

/// The first row that fits a word counts.
#[rustfmt::skip]
pub static NAMES: &[Name] = &[
    name("password passwd passphrase passkey authtok passcode passwort kennwort", Place::End, Password, Chosen, "PGPASSWORD=«hunter2» psql"),
    name("pass pwd pw psk senha contrasena", Place::Word, Password, Chosen, "db_pass: «hunter2»"),
    name("sshpass dbpass userpass rootpass bindpass authpass privpass keypass storepass requirepass masterauth bindpw rootpw dbpwd",
        Place::End, Password, Chosen, "keytool -storepass «hunter2»"),
    name("phrase", Place::After("pass"), Password, Chosen, "passPhrase = \"«hunter2»\""),
    name("auth", Place::After("rediscli redis"), Password, Chosen, "REDISCLI_AUTH=«hunter2»"),
    name("secret", Place::End, Secret, Generated, "\"clientSecret\": \"«{20}»\""),
    name("token apikey authkey", Place::End, Token, Generated, "> X-Vault-Token: «{20}»"),
    name("secretkey privatekey accesskey presharedkey masterkey licensekey", Place::End, Secret, Generated, "secretkey=«{20}»"),
    name("key", Place::After(KINDS_OF_KEY), Secret, Generated, "AccountKey=«{40}==»;EndpointSuffix=core"),
    name("authorization", Place::Word, Token, Generated, "proxy_set_header Authorization \"Basic «{20}»\";"),
    name("credential credentials creds", Place::Word, Secret, Generated, "olcSyncrepl: credentials=«hunter22» retry=5"),
    name("community", Place::After("snmp ro rw read write"), Community, Chosen, "SNMP_COMMUNITY=«ops»"),
    name("tokens secrets passwords", Place::Word, Secret, Generated, "VALID_TOKENS=«{20}»"),
    name("key", Place::Word, Secret, Vague, "OPENAI_KEY=«{20}»"),
    name("pat bearer jwt auth", Place::Word, Token, Vague, "\"auth\": \"«{24}»\""),
    name("salt pepper encrypt", Place::Word, Secret, Vague, "define('NONCE_SALT', '«{40}»');"),
    name("sig", Place::Word, Token, Vague, "https://example.com/a?sv=2022&sig=«{30}%3D»&sp=r"),
    name("signature", Place::After("amz goog"), Token, Vague, "?X-Amz-Signature=«{64x}»"),
    name("cookie sessionid sessid", Place::End, Token, Vague, "RABBITMQ_ERLANG_COOKIE=«{20}»"),
    name("community", Place::Word, Community, Vague, "community: «{16}»"),
];

/// A word before a secret's that makes it something else: `public_key`, `existingSecret`.
pub const NOT_SECRET_BEFORE: &str = "public pub publishable host primary foreign sort partition cache idempotency row \
                                     object map websocket max min num total dedup gpg pgp existing next page continuation sync has is";

/// A word after a secret's that makes it a fact about the secret: `TOKEN_FILE`, `PASSWORD_MIN_LENGTH`.
pub const ABOUT_A_SECRET: &str = "file filename path dir url uri endpoint name names id ids arn type length len size limit \
                                  count min max ttl expiry expires expiration lifetime timeout days age enabled required \
                                  policy prompt field command cmd helper method prefix pattern regex ref version \
                                  with fingerprint cert algorithm format rs py js go c h txt md html";

/// A word after a secret's that leaves it the secret: `client-key-data`.
pub const THE_SECRET_ITSELF: &str = "value data hash hashed base b string str plain text hex enc encrypted key secret";

/// A value with one of these in it is often the name of a variable.
pub const STEMS: &str = "pass pwd secret token key cred auth";

/// Statuses, types and placeholders.
pub const NOT_VALUES: &str = "true false yes no on off none null nil undefined empty unset unknown missing invalid valid \
    required optional default auto always never ask prompt hidden redacted masked filtered removed censored sensitive \
    enabled disabled enable disable set ok pass passed fail failed failure success error correct incorrect wrong expired \
    locked present absent eof string str text bytes bool boolean int integer number object varchar any value \
    password passwd passphrase pwd pw secret token key user username name community version the for and not with is \
    required requisite sufficient include substack files compat systemd encryption authentication policy stdin n/a tbd todo";

/// Words that may stand before a setting's name.
pub const STATEMENTS: &str = "export set setenv env arg declare local readonly typeset -x -gx -g -ux -xg option const let \
                              var val final static private public define #define fastcgi_param uwsgi_param \
                              proxy_set_header environment";

/// The names under which a pair has its value.
pub const VALUE_NAMES: &str = "value parametervalue default string";

/// What stands before the credentials in a header.
pub const SCHEMES: &str = "bearer basic token apikey negotiate ntlm splunk ssws geniekey bot oauth";

/// Words by which a device says how the secret that follows is written.
pub const ENCODINGS: &str = "0 3 4 5 6 7 8 9 8a 10 enc cipher irreversible-cipher simple plain plaintext ciphertext cleartext \
                             clear encrypted hashed hash ascii ascii-text hex hexadecimal md5 sha sha1 sha256 sha512";

/// Other words that may come between a name and its value.
pub const MODIFIERS: &str = "is level local remote type value to";

/// The folders at the root of a file system.
pub const FOLDERS: &str = "etc var run tmp home root usr opt srv mnt dev proc users path data app secrets vault";

pub const EXTENSIONS: &str = "pem key crt cer der p12 pfx jks pub gpg asc txt json yaml yml toml ini conf cfg env db sh py \
                              js rs php html xml log keytab";

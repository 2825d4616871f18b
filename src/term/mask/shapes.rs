//! What secrets look like. Each pattern is ASCII, and its groups are what is masked.

use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

use super::{COMMUNITY, PASSWORD, SECRET, Secret, TOKEN};

pub struct Shape {
    /// A line is looked at only if it has one of these, in any letter case. They are separated by `|`.
    pub words: &'static str,
    pub rule: Rule,
    compiled: [OnceLock<Option<Regex>>; 2],
}

pub enum Rule {
    /// `start` is for a line that is still being written, and finds a secret that isn't whole yet.
    Pattern {
        kind: &'static str,
        whole: &'static [&'static str],
        start: &'static [&'static str],
    },
    Assignment,
    Key,
}

const fn shape(words: &'static str, rule: Rule) -> Shape {
    Shape { words, rule, compiled: [OnceLock::new(), OnceLock::new()] }
}

const fn pattern(
    words: &'static str,
    kind: &'static str,
    whole: &'static [&'static str],
    start: &'static [&'static str],
) -> Shape {
    shape(words, Rule::Pattern { kind, whole, start })
}

pub static SHAPES: [Shape; 13] = [
    // The token of `pairtty web`, which is masked even where nothing else is.
    pattern("pairtty_web_", TOKEN, &["(pairtty_web_[0-9a-f]+)"], &[]),
    shape("private key|private-lines: ", Rule::Key),
    shape("pass|pwd|secret|token|_key|-key|apikey|privatekey|presharedkey|accesskey", Rule::Assignment),
    // AWS, GitHub, GitLab, Slack, Stripe, Google, npm, PyPI, Hugging Face, Vault, DigitalOcean, Tailscale, age.
    pattern(
        "akia|asia|ghp_|gho_|ghu_|ghs_|ghr_|github_pat_|glpat-|glrt-|xox|xapp-|k_live_|k_test_|whsec_|aiza|ya29.|npm_|pypi-ag|hf_|hvs.|hvb.|dop_v1_|tskey-|age-secret-key-",
        TOKEN,
        &[
            r"\b((?:AKIA|ASIA)[A-Z0-9]{16})\b",
            r"(gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}|gl(?:pat|rt)-[\w.-]{20,})",
            r"\b((?:xox[abeprs]|xapp)-[\w-]{10,}|(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,})",
            r"\b(AIza[\w-]{35}|ya29\.[\w.-]{20,}|(?:npm|hf)_[A-Za-z0-9]{30,}|pypi-Ag[\w-]{30,}|hv[sb]\.[\w-]{20,})",
            r"\b(dop_v1_[a-f0-9]{32,}|tskey-[\w-]{20,}|AGE-SECRET-KEY-1[A-Z0-9]{20,})",
        ],
        &[
            r"\b((?:AKIA|ASIA)[A-Z0-9]{2,15}|(?:npm|hf)_[A-Za-z0-9]{12,})$",
            r"\b((?:gh[pousr]_|github_pat_|gl(?:pat|rt)-|xox[abeprs]-|xapp-|[sr]k_(?:live|test)_|whsec_|AIza|ya29\.|pypi-Ag|hv[sb]\.|dop_v1_|tskey-|AGE-SECRET-KEY-1)[\w.-]+)$",
        ],
    ),
    // OpenAI and Anthropic. `sk-ecdsa-sha2-nistp256` is the name of a kind of ssh key.
    pattern(
        "sk-",
        TOKEN,
        &[r"\b(sk-(?:(?:ant|proj|svcacct|admin|or)-[\w-]{16,}|[A-Za-z0-9]{20,}))"],
        &[r"\b(sk-(?:(?:ant|proj|svcacct|admin|or)-[\w-]+|[a-z]*[A-Z0-9][A-Za-z0-9]*))$"],
    ),
    // A JSON web token.
    pattern("eyj", TOKEN, &[r"\b(eyJ[\w-]{8,}\.eyJ[\w-]{4,}\.[\w-]*)"], &[]),
    pattern(
        "sg.|hooks.slack",
        TOKEN,
        &[r"\b(SG\.[\w-]{16,}\.[\w-]{16,})", r"hooks\.slack\.com/services/(T[\w/]+)"],
        &[],
    ),
    pattern(
        "authorization",
        TOKEN,
        &[r#"(?i)authorization["']?[:=] ?["']?(?:bearer|basic|token) ([\w.~+/=-]{8,})"#],
        &[],
    ),
    pattern(
        "://",
        PASSWORD,
        &[
            r#"\w://[^\s/:"'\[]*:((?:[^\s/$"'{<%]|%[0-9A-Fa-f]{2})[^\s/"']*)@"#,
            r#"\w://[^\s/:@"'\[]*:(\d*[^\s/@$"'{<\d][^\s@"']*)@"#,
        ],
        // Digits alone are a port.
        &[r#"\w://[^\s/:@"'\[]*:(\d*[^\s/@$"'{<\d.,;)\]][^\s/@"']*)$"#],
    ),
    // Flags, and files whose signs aren't `=` or `:`.
    pattern(
        "password|requirepass|curl |mysql|mariadb",
        PASSWORD,
        &[
            r#"(?:--password|^requirepass) ['"]?([^\s'"$<-][^\s'"]*)"#,
            r#"\bcurl .*?(?:-u|--user) ['"]?[^\s:'"]+:([^\s'"$][^\s'"]*)"#,
            r#"\b(?:mysql|mariadb)\w* (?:.* )?-p['"]?([^\s'"$-][^\s'"]*)"#,
            r#"(?i)password' => '([^']+)'|\bdefine\( ?'\w*password', '([^']+)'"#,
            r#"(?i)<\w*password>([^<$]+)</|password\\": ?\\"([^\\]+)\\""#,
        ],
        &[],
    ),
    // Cisco and its like, Juniper, Huawei and Fortinet.
    pattern(
        "password|passwd|secret",
        PASSWORD,
        &[
            r"\b(?:enable(?: algorithm-type \S+)?|username \S+(?: \S+){0,4}?|neighbor \S+|ppp \S+(?: sent-username \S+)?) (?:secret|password)(?: level \d+)?(?: (?:\d{1,2}|sha512|encrypted))? (\S+)",
            r"^ +(?:password|secret)(?: \d{1,2})? ([^\s=:]\S*)$",
            r#"\b(?:encrypted-password|simple-password|secret) "(\$[^"]*)"#,
            r"\bpassword (?:irreversible-cipher|cipher|simple) (\S+)",
            r"\bset \S+ ENC (\S+)",
        ],
        &[],
    ),
    pattern(
        " key |-key |key-string|wpa-psk| auth ",
        SECRET,
        &[
            r"\b(?:(?:tacacs|radius)-server(?: \S+){0,8}? key|crypto isakmp key|key-string|wpa-psk (?:ascii|hex))(?: \d)? (\S+)",
            r"\b(?:authentication-key \d+ md5|message-digest-key \d+ md5|authentication-key)(?: \d)? (\S+)",
            r"\bpre-shared-key(?: (?:local|remote|ascii-text|hexadecimal|cipher|simple|address \S+(?: \S+)? key))?(?: \d)? (\S+)",
            r"^ +key [0567] (\S+)$",
            r"\bsnmp-server user .* auth (?:md5|sha\S*) (\S+)(?: priv (?:3?des|aes(?:[ -]\d+)?) (\S+))?",
        ],
        &[],
    ),
    pattern(
        "community |snmp-server host",
        COMMUNITY,
        &[
            r"\b(?:snmp-server|snmp|snmp-agent) community(?: (?:read|write))?(?: (?:cipher|\d))? (\S+)",
            r"\bsnmp-server host \S+(?: vrf \S+)?(?: (?:traps|informs))?(?: version (?:1|2c))? (\S+)",
            r"^\s*r[ow]community6? +(\S+)",
            r"^ +community (\S+) \{$",
        ],
        &[],
    ),
];

impl Shape {
    /// Adds the secrets in `line`, which may be `open`.
    pub fn find(&self, line: &str, open: bool, secrets: &mut Vec<Secret>) {
        let Rule::Pattern { kind, whole, start } = self.rule else { return };
        let wanted = [whole, if open { start } else { &[] }];
        for (parts, compiled) in wanted.into_iter().zip(&self.compiled).filter(|(parts, _)| !parts.is_empty()) {
            let all = || parts.iter().map(|part| format!("(?:{part})")).collect::<Vec<_>>().join("|");
            let regex = compiled.get_or_init(|| RegexBuilder::new(&all()).unicode(false).build().ok());
            for found in regex.iter().flat_map(|regex| regex.captures_iter(line.as_bytes())) {
                let groups = found.iter().skip(1).flatten();
                // `snmp-server host 10.0.0.1 version 3 auth user` has no community.
                let groups = groups.filter(|group| group.as_bytes() != b"version");
                secrets.extend(groups.map(|group| {
                    (line.floor_char_boundary(group.start())..line.ceil_char_boundary(group.end()), kind)
                }));
            }
        }
    }
}

use proptest::prelude::*;
use regex::Regex;

use super::*;
use crate::model::Size;
use crate::model::limits::LINE_BYTES;
use crate::term::Emulator;
use crate::term::testing::{config, transcript};

fn masker() -> Masker {
    MaskRules::new(vec![Regex::new(r"badge (\d+)").unwrap()]).masker()
}

/// `example` with random characters for each `{N}`. No token is written out, so that no scanner takes one for real.
fn filled(example: &str, dice: &mut fastrand::Rng) -> String {
    let fill = |found: &regex::Captures<'_>| {
        let one = |_| match &found[2] {
            "x" => dice.digit(16),
            "U" => dice.digit(36).to_ascii_uppercase(),
            _ => dice.alphanumeric(),
        };
        (0..found[1].parse().unwrap()).map(one).collect::<String>()
    };
    Regex::new(r"\{(\d+)([xU]?)\}").unwrap().replace_all(example, fill).into()
}

/// Lines in which `«…»` is a secret.
fn samples() -> Vec<String> {
    let mixed = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8";
    let others = [
        format!("got «ghp_{mixed}» here"),
        format!(r#"{{"key": "-----BEGIN PRIVATE KEY-----«\n{mixed}\nAB==\n»-----END PRIVATE KEY-----\n"}}"#),
    ];
    let plain = r#"DB_PASSWORD=«correct horse»
export DB_PASS="«a\"b c»" # note
me@web1:~$ PGPASSWORD=«hunter2» psql -h db
SECRET_KEY_BASE='«$a9Xc7»'
AWS_SECRET_ACCESS_KEY=«wJal/K7+x»
MYSQL_PWD=«pässword»
mysql --password=«hunter» -u root
spring.datasource.password=«letmein»
Server=db;Password=«p@ss»;Database=x
GET /a?access_token=«abc123»&page=2 HTTP/1.1
aws_secret_access_key = «wJalrXUtnFEMI/K7MDENG»
  password: «hunter2!»
{"user": "me", "clientSecret": "«abc123»"}
postgres://app:«s3cr@t»@db:5432/main redis://:«x7»@cache
> Authorization: Bearer «abcdefgh12345»
enable secret 5 «$1$mERr$hx5rVt7r»
sw1(config)#username admin privilege 15 password 7 «0822455D0A16»
 password «cisco»
 neighbor 10.0.0.1 password 7 «045802150C2E»
snmp-server community «public» RO
snmp-server host 10.0.0.9 version 2c «private»
tacacs-server host 10.0.0.2 key 7 «1511021F»
crypto isakmp key «vpn123» address 10.0.0.3
snmp-server user u g v3 auth sha «one» priv aes 128 «two»
    encrypted-password "«$6$abc$def»"; ## SECRET-DATA
set snmp community «ops» authorization read-only
postgres://u@srv:«Zq24»@db/x postgres://u:«Zq/22»@db/x
Server=db;Pwd=«Zq26»;
PrivateKey = «yAnz5TF+lXXJte14tji3zlMNq+hd2rYUIgJBgB3fBmk=»
    client-key-data: «LS0tLS1CRUdJTiBSU0E=»
{\"password\":\"«Zq33»\"} <password>«Zq44»</password>
define('DB_PASSWORD', '«Zq34»'); ['password' => '«Zq35»']
mysql -u root -p«Zq38» db; curl -s -u admin:«Zq39» x; tool --password «Zq40»
db_password    = "«k9(Lm2)xQ7z»"
# old: password = «$tr0ng»
> X-Api-Key: «k9Lm2xQ7z»
GITHUB_PAT=«k9Lm2xQ7zAb4»
    psk=«k9Lm2xQ7z»
    set $db_password "«k9(Lm2)xQ7z»";
    fastcgi_param DB_PASSWORD «k9Lm2xQ7z»;
set -x API_TOKEN «k9Lm2xQ7z»
vault login --token «k9Lm2xQ7z»
  wlan security wpa akm psk set-key ascii 0 «sesame»
 server-key 7 «0822455D0A16»
 server 1.2.3.4 key 7 «0822455D0A16»
const TOKEN: &str = "«k9Lm2xQ7z»";
<add key="ApiKey" value="«k9Lm2xQ7z»" />
  ~ password = "«hunter2»" -> "«hunter3»"
my badge «4711»"#;
    others.into_iter().chain(plain.lines().map(String::from)).collect()
}

/// `text` with `§` for each secret or mask.
fn outline(text: &str) -> String {
    Regex::new(r"«[^»]*»|\[masked: [a-z ]+\]").unwrap().replace_all(text, "§").into()
}

fn bare(sample: &str) -> String {
    sample.replace(['«', '»'], "")
}

/// Checks that each of `samples` loses its secrets and nothing else, in a session of its own.
#[track_caller]
fn check(samples: impl IntoIterator<Item = impl AsRef<str>>) {
    let results = samples.into_iter().map(|sample| {
        let sample = sample.as_ref();
        assert_eq!(Masker::default().text(&bare(sample)), bare(sample));
        (sample.to_owned(), masker().text(&bare(sample)).into_owned())
    });
    let wrong: Vec<_> = results.filter(|(sample, masked)| outline(sample) != outline(masked)).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn each_rows_example_is_masked_and_nothing_around_it() {
    let mut dice = fastrand::Rng::with_seed(1);
    let tokens = tables::tokens::TOKENS.iter().map(|token| format!("got «{}» here", token.example));
    let names = tables::names::NAMES.iter().map(|name| name.example.into());
    check(
        tokens.chain(names).chain(rules::patterns().map(|row| row.example.into())).map(|text| filled(&text, &mut dice)),
    );
    // No other row stands in for one that is broken.
    for row in rules::patterns() {
        let (line, mut secrets) = (bare(&filled(row.example, &mut dice)), Vec::new());
        row.find(&line, &mut secrets);
        assert!(!secrets.is_empty() && row.words.split('|').any(|word| line.to_lowercase().contains(word)), "{line}");
    }
}

#[test]
fn a_name_and_its_value_are_found_in_each_syntax() {
    check(samples());
    check(["listen 80;\r  set $db_password \"«k9(Lm2)x»\";\rdb:5432:app:app:«sesame»\r"]);
}

#[test]
fn a_value_is_found_below_its_name() {
    check([
        "- name: DB_PASSWORD\n  value: «hunter2»\n- name: PORT\n  value: http2",
        "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:\n      name: db2\n- value: x9",
        "{\n  \"Name\": \"/prod/password\",\n  \"Type\": \"SecureString\",\n  \"Value\": \"«hunter2»\"\n}",
        "variable \"api_token\" {\n  default = \"«k9Lm2xQ7z»\"\n}",
        "password: |\n  «k9Lm2xQ7z»\nuser: app7",
        "Password:\n3f2a9c1e77b0",
        "tokens {\n  agent = \"«k9Lm2xQ7zAb4»\"\n  agent_id = \"Yw5pJ3hV8cRd\"\n}\nnode = \"Zq38xT61Lp0w\"",
        "chpasswd:\n  expire: false\n  list: |\n    root:«Summer2019!»",
    ]);
}

#[test]
fn a_kubernetes_secret_is_masked_before_its_kind_is_known() {
    check([
        "apiVersion: v1\ndata:\n  db: «aHVudGVyMg==»\n  blob: «q83vASNFZ4mrze8BI0VniQ==»\n  ca.crt: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0t\nkind: Secret\nuid: c2VzYW1lIQ==",
        "apiVersion: v1\ndata:\n  mode: production\n  port: \"8080\"\n  size: 512m\nkind: ConfigMap",
        "kind: Secret\nstringData:\n  db: «hunter2»\n  user: admin",
        r#"{"apiVersion":"v1","data":{"db":"«aHVudGVyMg==»","b":"«c2VzYW1lIQ==»"},"kind":"Secret"}"#,
        "{\n  \"data\": {\n    \"id\": \"VXNlcjoxMjM0NQ==\"\n  }\n}",
    ]);
}

#[test]
fn a_value_that_was_seen_is_masked_again_unless_it_is_an_ordinary_word() {
    check([
        "k9Lm2xQ7zAb4\npassword=«k9Lm2xQ7zAb4»\nit was «k9Lm2xQ7zAb4».\n«k9Lm2xQ7z»\nAb4",
        "DB_PASSWORD=«Summer2019!»\nlogin failed for «Summer2019!» in Summer2019",
        "DB_PASSWORD=«postgres»\npostgres is up",
        "data:\n  db: «azlMbTJ4UTd6QWI0»\n$ base64 -d\n«k9Lm2xQ7zAb4»",
    ]);
}

#[test]
fn a_secret_that_a_pager_folds_is_masked_wherever_the_fold_is() {
    let (token, value) = ("ghp_a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8", "k9Lm2xQ7zAb4Yw5p");
    for (first, text, secret) in
        [("", token.into(), token), ("", format!("password={value}"), value), (value, value.into(), value)]
    {
        for (before, scrolls) in (1..text.len()).flat_map(|before| [(before, 0), (before, 500)]) {
            let mut emulator = Emulator::new(Size::new(60, 6)).masking(masker());
            let (start, end) = text.split_at(before);
            emulator.feed(
                format!("TOKEN={first}\r\n{start:>60}\r\n{end}\r\nPORT=80\r\n{}", "\r\n".repeat(scrolls)).as_bytes(),
            );
            let seen = emulator.screen().rows.join("\n") + &transcript(&mut emulator).join("\n");
            // Its first few characters can't be told from others.
            let parts = (4..=secret.len() - 4).map(|at| &secret[at..at + 4]);
            assert!(parts.into_iter().all(|part| !seen.contains(part)) && seen.contains("PORT=80"), "{seen}");
        }
    }
}

#[test]
fn a_secret_is_not_parted_by_the_cut_of_a_long_line() {
    let secret = r#""password":"k9Lm2xQ7zAb4Yw5p","#;
    for (before, scrolls) in [(5, 0), (13, 9), (20, 0), (20, 9), (27, 9)] {
        let mut emulator = Emulator::new(Size::new(200, 4)).masking(masker());
        let line = format!("{}{secret}{}", ",".repeat(LINE_BYTES - before), ".".repeat(2000));
        emulator.feed((line + &"\r\n".repeat(scrolls)).as_bytes());
        let lines = transcript(&mut emulator);
        assert!(lines.iter().all(|line| line.len() <= LINE_BYTES));
        assert_eq!(lines.concat().trim_matches([',', '.']), r#""password":"[masked: password]""#);
    }
}

#[test]
fn a_pane_of_a_split_screen_is_masked_by_itself() {
    let mut emulator = Emulator::new(Size::new(41, 6)).masking(masker());
    let rows = [
        ("$ cat token", "$ env"),
        ("got ghp_a1B2c3D4e5F6", "DB_PASSWORD=k9Lm2xQ7"),
        ("g7H8i9J0k1L2m3N4o5P6", "zAb4"),
        ("q7R8 here", "$"),
        ("$", ""),
    ];
    emulator.feed(b"\x1b[?1049h");
    for (at, (left, right)) in rows.iter().enumerate() {
        emulator.feed(format!("\x1b[{}H{left:20}│{right}", at + 1).as_bytes());
    }
    let rows: Vec<_> =
        emulator.screen().rows.iter().map(|row| outline(&row.replace(' ', "").replace("d:", "d: "))).collect();
    assert_eq!(rows, ["$cattoken│$env", "got§│DB_PASSWORD=§", "│", "here│$", "$│", ""]);
}

#[test]
fn a_command_keeps_what_follows_its_assignment() {
    assert_eq!(
        masker().command("PGPASSWORD=x psql\nTOKEN=y7y7y7 z"),
        "PGPASSWORD=[masked: password] psql\nTOKEN=[masked: token] z"
    );
}

#[test]
fn words_numbers_paths_hashes_and_source_code_are_left_alone() {
    let text = r#"e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855  file
123e4567-e89b-12d3-a456-426614174000 dGhlIHF1aWNrIGJyb3duIGZveCBqdW1wcyBvdmVyIHRoZSBsYXp5IGRvZw==
-----BEGIN CERTIFICATE-----
MIIDdzCCAl+gAwIBAgIEAgAAuTANBgkqhkiG9w0BAQUFADBaMQswCQYDVQQGEwJJ
sk-ecdsa-sha2-nistp256-cert-v01@openssh.com task-0123456789abcdefghijklmnop
PWD=/root
OLDPWD=/tmp
TOKEN_FILE=/run/token MAX_TOKENS=4096 PASSWORD_MIN_LENGTH=12 USE_TOKEN=true tests_passed=12
PASSWORD=$DB_PASSWORD TOKEN="${TOKEN:-}" SECRET=$(cat file) PASSWORD=
SECRET_KEY=os.environ["SECRET_KEY"]
SECRET_KEY = os.getenv("KEY")
connect(user=user, password=password, token=self.token)
    token=get_token(),
    token = lexer.next_token
    let token = tokens[0];
    password: String,
    token: Vec<u8>
    token: u32
token = base64.b64encode(x)
password = args.password2
f(password=pw1)
  secret=secret
debug('token=%r', token)
if token == 5 || password != other { Token::Text(a) => secret }
url = base + "?token=" + token + "&x"
print(f"password={password}")
if line.startswith("-----BEGIN PRIVATE KEY-----"):
    return parse(line)
https://example.com:8080/a@b postgres://user:${PASSWORD}@db ssh://git@host:22/x
[sudo] password for me:
Sorry, the password is incorrect, and the secret was kept.
snmp-server host 10.0.0.9 version 3 auth user
 set community 65000:100
Invalid username or password for host db1
    "jsonwebtoken": "^9.0.2",
tests_pass=17
time_to_first_token=0.231
  existingSecret: postgres-auth
private_key=/etc/ssl/x.key
docker://nginx:1.25@sha256:e3b0c44298fc1c149afbf4c8996fb924
docker run --name mysql -p3306:3306
      --password string   The password
Unexpected token: 'foo123'
token=EOF
test_password_reset=PASSED
csrf_token=missing
test_token: 12.5ms
PASS: test_login2
passwd:         files systemd
password	required	pam_unix.so sha512
Master password: [input is hidden]
daemon:*:19000:0:99999:7:::
cache_key=e3b0c44298fc1c149afbf4c8996fb924"#;
    check(text.lines().chain([text]));
}

const BODY: &str = "b3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtzc2gtZW";

#[test]
fn a_key_is_masked_line_by_line_and_a_cut_one_swallows_no_prompt() {
    let (begin, other) = ("-----BEGIN OPENSSH PRIVATE KEY-----", BODY.to_uppercase());
    for sample in [
        format!("{begin}\n«{BODY}»\n«{BODY}»\n«Ag==»\n-----END OPENSSH PRIVATE KEY-----\n{other}"),
        format!("     1\t{begin}\n     2\t«{BODY}»\n     3\t«Ag»\nword\n{other}"),
        format!("{begin}\nProc-Type: 4,ENCRYPTED\n\n«{BODY}»\nme@web1:~$ ls\nfile"),
        format!("{begin}\n«{BODY}»>\n  3 «{BODY}  3 ab»\n«{BODY}»-----END X\n{other}"),
        format!("Private-Lines: 1\n«{BODY}»\n$ \nfile"),
    ] {
        assert_eq!(outline(&masker().text(&bare(&sample))), outline(&sample));
    }
}

#[test]
fn a_full_screen_programs_own_wraps_and_pages_hide_no_secret() {
    let mut emulator = Emulator::new(Size::new(72, 4)).masking(masker());
    let token = bare(&samples()[0]);
    let (left, right) = token.split_at(20);
    emulator.feed(format!("\x1b[?1049h\x1b[1;53H{left}\x1b[2H\x1b[7m{right}\x1b[m\x1b[4H").as_bytes());
    let screen = emulator.screen();
    assert_eq!([screen.rows[0].trim(), &screen.rows[1]], ["got [masked: token]", " here"]);
    assert!(!format!("{:?}", screen.highlights).contains("q7R8"));
    emulator.feed(format!("\x1b[2J\x1b[H-----BEGIN RSA PRIVATE KEY-----\x1b[2J\x1b[H{BODY}\r\n{BODY}\r\n:").as_bytes());
    assert_eq!(emulator.screen().rows, ["[masked: private key]", "[masked: private key]", ":", ""]);
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn no_wrap_scroll_or_moment_of_reading_shows_the_end_of_a_secret(
        picks in prop::collection::vec(any::<prop::sample::Index>(), 1..5),
        (cols, rows, step) in (8..60u16, 2..6u16, 1..40usize),
    ) {
        let all = samples();
        let chosen: Vec<&String> = picks.iter().map(|pick| pick.get(&all)).collect();
        let mut emulator = Emulator::new(Size::new(cols, rows)).masking(masker());
        let stream: String = chosen.iter().map(|sample| bare(sample) + "\r\n").collect();
        for piece in stream.as_bytes().chunks(step) {
            emulator.feed(piece);
            let (live, caret) = (emulator.live(), emulator.caret());
            prop_assert!(live.before_cursor().len() <= live.cursor_byte);
            let seen = format!("{}{}{}", live.lines.concat(), emulator.screen().rows.concat(), caret.before);
            prop_assert!(!["P6q7R8", "hunter2", "t horse", "5D0A16"].iter().any(|end| seen.contains(end)), "{}", seen);
        }
        let expected: Vec<String> = chosen.iter().map(|sample| outline(sample)).collect();
        prop_assert_eq!(transcript(&mut emulator).iter().map(|line| outline(line)).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn any_text_keeps_its_lines(parts in prop::collection::vec("password|=|: |\"|é|://|@|\n| |x1|badge 1|-----BEGIN PRIVATE KEY-----", 0..12)) {
        let text = parts.concat();
        prop_assert_eq!(masker().text(&text).matches('\n').count(), text.matches('\n').count());
    }
}

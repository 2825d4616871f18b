use proptest::prelude::*;

use super::*;
use crate::model::Size;
use crate::term::Emulator;
use crate::term::testing::{config, transcript};

fn masker() -> Masker {
    Masker::new(vec![Regex::new(r"badge (\d+)").unwrap()])
}

/// Lines in which `«…»` is a secret. The made-up tokens are joined here, so that no scanner takes them for real.
fn samples() -> Vec<String> {
    let (mixed, capitals) = ("a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8", "A1B2C3D4E5F6G7H8");
    let starts = ["ghp_", "github_pat_", "glpat-", "xoxb-", "sk_live_", "sk-", "sk-ant-api03-", "npm_", "hf_", "hvs."];
    let tokens = starts.into_iter().map(|start| format!("got «{start}{mixed}» here"));
    let others = [
        format!("id: «AKIA{capitals}»"),
        format!("key=«AIza{}»&x", &mixed[1..]),
        format!("«eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{mixed}»"),
        format!(r#"{{"key": "-----BEGIN PRIVATE KEY-----«\n{mixed}\nAB==\n»-----END PRIVATE KEY-----\n"}}"#),
    ];
    let plain = r#"DB_PASSWORD=«correct horse»
export API_TOKEN="«a\"b c»" # note
me@web1:~$ PGPASSWORD=«hunter2» psql -h db
SECRET_KEY_BASE='«$abc»'
AWS_SECRET_ACCESS_KEY=«wJal/K7+x»
MYSQL_PWD=«pässword»
mysql --password=«hunter» -u root
spring.datasource.password=«letmein»
Server=db;Password=«p@ss»;Database=x
GET /a?access_token=«abc»&page=2 HTTP/1.1
aws_secret_access_key = «wJalrXUtnFEMI/K7MDENG»
  password: «hunter2!»
{"user": "me", "clientSecret": "«abc»"}
postgres://app:«s3cr@t»@db:5432/main redis://:«pw»@cache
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
{\"password\":\"«Zq33»\"} <password>«Zq»</password>
define('DB_PASSWORD', '«Zq34»'); ['password' => '«Zq35»']
mysql -u root -p«Zq38» db; curl -s -u admin:«Zq39» x; tool --password «Zq40»
my badge «4711»"#;
    tokens.chain(others).chain(plain.lines().map(String::from)).collect()
}

/// `text` with `§` for each secret or mask.
fn outline(text: &str) -> String {
    Regex::new(r"«[^»]*»|\[masked: [a-z ]+\]").unwrap().replace_all(text, "§").into()
}

fn bare(sample: &str) -> String {
    sample.replace(['«', '»'], "")
}

#[test]
fn each_kind_of_secret_is_masked_and_nothing_around_it() {
    for sample in samples() {
        let masked = masker().text(&bare(&sample)).into_owned();
        assert_eq!(outline(&masked), outline(&sample));
        assert!(mask_in(&masked).is_some() && Masker::default().text(&bare(&sample)) == bare(&sample));
    }
}

#[test]
fn a_command_keeps_what_follows_its_assignment() {
    assert_eq!(
        masker().command("PGPASSWORD=x psql\nTOKEN=y z"),
        "PGPASSWORD=[masked: password] psql\nTOKEN=[masked: token] z"
    );
}

#[test]
fn hashes_ids_base64_and_source_code_are_left_alone() {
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
 set community 65000:100"#;
    for (line, masked) in text.lines().zip(masker().text(text).lines()) {
        assert_eq!(masked, line);
    }
}

const BODY: &str = "b3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtzc2gtZW";

#[test]
fn a_key_is_masked_line_by_line_and_a_cut_one_swallows_no_prompt() {
    let begin = "-----BEGIN OPENSSH PRIVATE KEY-----";
    for sample in [
        format!("{begin}\n«{BODY}»\n«{BODY}»\n«Ag==»\n-----END OPENSSH PRIVATE KEY-----\n{BODY}"),
        format!("     1\t{begin}\n     2\t«{BODY}»\n     3\t«Ag»\nword\n{BODY}"),
        format!("{begin}\nProc-Type: 4,ENCRYPTED\n\n«{BODY}»\nme@web1:~$ ls\nfile"),
        format!("{begin}\n«{BODY}»>\n  3 «{BODY}  3 ab»\n«{BODY}»-----END X\n{BODY}"),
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

//! Files and protocols in which a secret is known by its place, and hashes of passwords.

use crate::term::mask::secret::Kind::{Password, Secret, Token};
use crate::term::mask::shapes::Pattern;

#[rustfmt::skip]
pub static FILES: [Pattern; 28] = [
    // URLs. Docker's `name:tag@sha256:…` is none.
    Pattern::new("://", Password, r#"\w://[^\s/:"'\[]*:([^\s/"']+)@(?:[^s\s]|s[^h]|sh[^a]|sha[^25])"#, "postgres://u@srv:«s3cr@t»@db:5432/main redis://:«x7»@cache"),
    Pattern::new("://", Password, r#"\w://[^\s/:@"'\[]*:(\d*[^\s/@"'\d][^\s@"']*)@(?:[^s\s]|s[^h]|sh[^a]|sha[^25])"#, "postgres://u:«Zq/22»@db/x"),
    Pattern::new("://", Token, r"\bhttps?://([\w-]{20,})(?::|:x-oauth-basic)?@", "https://«{32x}»@example.com/1"),
    Pattern::new("@tcp(|@unix(", Password, r"\b\w+:(\S+)@(?:tcp|unix)\(", "app:«hunter2»@tcp(db:3306)/main"),
    Pattern::new("jdbc:oracle", Password, r"jdbc:oracle:\w+:\w+/(\S+)@", "jdbc:oracle:thin:app/«hunter2»@db:1521/x"),
    Pattern::new("cookie", Token,
        r#"(?i)(?:cookie"?: "?|; )[\w.-]*(?:sess|sid|token|auth|jwt|remember|login|csrf|identity|cookie)[\w.-]*=([^\s;"']{12,})"#,
        "Cookie: lang=en; connect.sid=«s%3A{32}»; theme=dark"),
    // .netrc and .pgpass
    Pattern::new("login ", Password, r"\b(?:machine \S+|default)\s+login\s+\S+\s+password\s+(\S+)", "machine example.com login app password «sesame»"),
    Pattern::new(":543|:643|:654|:*:|:25060:|:26257:", Password,
        r"(?:^|[\s:+'\x22])[\w.*/-]+:(?:\d{4,5}|\*):(?:[A-Za-z_][\w-]*|\*):(?:[A-Za-z_][\w.@-]*|\*):([^\s'\x22]+)['\x22]?(?:$| >)", "db:5432:*:app:«sesame»"),
    // ipsec.secrets, and an authenticator's address.
    Pattern::new(": psk |: eap |: xauth ", Secret, r#": (?:PSK|EAP|XAUTH) ("[^"]+"|\S+)"#, "10.0.0.1 : PSK \"«open sesame»\""),
    Pattern::new("+@| ~*", Password, r"^user \S+ on .*?[>#](\S{8,})", "user app on >«hunter22» ~* +@all"),
    // Settings that have a user's name and a password: HAProxy's, Squid's, Postfix's and Samba's.
    Pattern::new("stats auth | login=", Password, r"(?:^\s*stats auth | login=)[\w.@-]+:(\S+)", "  stats auth admin:«sesame»"),
    Pattern::new("]:587 |]:465 |]:25 |]:587\t", Password, r"^\[[\w.-]+\]:\d+\s+[\w.@+-]+:(\S+)$", "[mail.example.com]:587 relay:«sesame»"),
    Pattern::new(":[u ", Password, r":(?:([0-9A-F]{32})|X{32}):([0-9A-F]{32}):\[U", "app:1002:«0123456789ABCDEF0123456789ABCDEF»:«FEDCBA9876543210FEDCBA9876543210»:[U   ]:"),
    // PPP's chap-secrets, which has four columns.
    Pattern::new("\t*| *", Password, r#"^[\w.@"-]+\s+(?:\*|l2tpd|pptpd)\s+("[^"]+"|\S{6,})\s+\*$"#, "branch  l2tpd  «sesame»  *"),
    // PgBouncer's list of users, and the private parts of a JSON web key.
    Pattern::new("\" \"", Password, r#"^"[a-z_][\w.-]*" "([^"\s]*(?:[a-z][A-Z]|[A-Za-z]\d)[^"\s]{4,})"$"#, "\"app\" \"«blue7horse»\""),
    Pattern::new("\"d\":|\"p\":|\"q\":|\"k\":|\"dp\":|\"dq\":|\"qi\":", Secret, r#""(?:[dpqk]|dp|dq|qi)": ?"([\w-]{40,})""#, "  \"d\": \"«{43}»\""),
    // OpenWrt's wireless key.
    Pattern::new("option key |.key='", Secret, r"(?:option key |^wireless\.\S+\.key=)'([^'/][^']{4,})'", "\toption key '«open sesame»'"),
    // Source code that gives a user's name and a password.
    Pattern::new("login(|credential(|credentials(|auth(|authentication(|auth=(", Password,
        r#"(?i)(?:login|credentials?|auth=?|authentication)\(["'][^"'\s]+["'], ?(?:"([^"\s]{6,})"|'([^'\s]{6,})')"#, "smtp.login(\"app\", \"«sesame»\")"),
    Pattern::new("basic ", Token, r"\bBasic ((?:[A-Za-z0-9+/]{4}){3,}(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=))", "sent Basic «{22}==»"),
    // crypt(3), in /etc/shadow, htpasswd and devices' configurations.
    Pattern::new("$1$|$5$|$6$|$7$|$8$|$9$|$y$|$gy$|$2a$|$2b$|$2y$|$apr1$|$sha1$|$p$|$h$|$s$|$14$|$a$005$", Password,
        r"(\$(?:[156789yPHSA]|14|gy|2[aby]|apr1|sha1)\$(?:rounds=\d+\$)?[\w./$+-]*[\w./+-]{12}[\w./$+=-]*)", "root:«$6${16}${86}»:19000:0:99999:7:::"),
    Pattern::new("$argon2|$scrypt$|$pbkdf2", Password, r"(\$(?:argon2(?:id|i|d)|scrypt|pbkdf2[\w-]*)\$[\w=,$./+-]*\$[\w./+=-]{16,})", "«$argon2id$v=19$m=65536,t=3,p=4${22}${43}»"),
    Pattern::new("pbkdf2|scrypt:", Password, r"\b((?:pbkdf2[_:]sha\d+|grub\.pbkdf2|scrypt:)[\w$.:+/=]{40,})", "«pbkdf2_sha256$600000${22}${43}=»"),
    Pattern::new("sha}|sha256}|sha512}|md5}|crypt}", Password, r"(\{(?i:S?SHA\d*|S?MD5|[\w-]*CRYPT)\}[\w$./+=]{13,})", "«{SSHA}{32}»"),
    Pattern::new("scram-sha-", Password, r"(SCRAM-SHA-\d+\$\d+:[\w+/=$:]{40,})", "«SCRAM-SHA-256$4096:{22}==${43}=:{43}=»"),
    Pattern::new("md5", Password, r"\b(md5[0-9a-f]{32})\b", "app | «md5{32x}»"),
    Pattern::new(" *|'*|\t*", Password, r"[ \t'](\*[0-9A-F]{40})\b", "| app | «*0123456789ABCDEF0123456789ABCDEF01234567» |"),
    // SQL
    Pattern::new("identified ", Password, r#"(?i)(?:\b(?:user|grant|role) .*?|^\s*|-> +)\bidentified (?:with \w+ )?(?:by|as) (?:password )?('[^']+'|"[^"]+"|[a-z]+\d\w*|(?-i:\w*[a-z][A-Z]\w*|[A-Z]\w{11,}))"#, "CREATE USER app IDENTIFIED BY '«open sesame»';"),
    Pattern::new("password", Password, r"(?i)\b(?:(?:create|alter) (?:user|role|login) .*?password|set password (?:for \S+ )?=) ?(?:= ?N?|password\()?'([^']+)'", "alter role app with password '«sesame»';"),
];

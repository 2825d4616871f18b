//! Lines of network devices' configurations in which any word is a secret. One that says how its secret is written,
//! as in `key 7 …` or `ENC …`, needs a row only if it has no telling name.

use crate::term::mask::secret::Kind::{Community, Password, Secret};
use crate::term::mask::shapes::Pattern;

/// A pattern for the words before a secret, and those that may say how it is written.
macro_rules! setting {
    ($words:literal) => {
        concat!(
            $words,
            r"(?: (?:level \d+|\d|10|8a|sha512|encrypted|clear|cipher|irreversible-cipher|simple|plain|plaintext|ciphertext|ascii-text|hexadecimal))*",
            r#" ("[^"]+"|\S*[^\s;])"#
        )
    };
}

#[rustfmt::skip]
pub static DEVICES: [Pattern; 22] = [
    // Cisco, and the many that follow it.
    Pattern::new("enable secret|enable password|enable algorithm", Password, setting!(r"(?:^|[#:+-])\s*enable(?: algorithm-type \S+)? (?:secret|password)"), "enable password level 7 «sesame»"),
    Pattern::new("username ", Password, setting!(r"(?:^|[#:+-])\s*username \S+(?: (?:privilege|role|algorithm-type|view|group) \S+)* (?:secret|password)"), "sw1(config)#username admin privilege 15 secret «sesame»"),
    Pattern::new("neighbor |ppp |isis |vtp |-password ", Password, setting!(r"(?:^|[#:+-])\s*(?:neighbor \S+ |ppp \S+(?: sent-username \S+)? |isis |vtp |area-|domain-)password"), " neighbor 10.0.0.1 password «sesame»"),
    Pattern::new(" password | secret ", Password, r"^ {1,2}(?:password|secret)(?: \d)? ([^\s=:]*[^\s=:.,])$", " password «cisco»"),
    Pattern::new("-server |server-private |isakmp key|failover key", Secret, setting!(r"\b(?:(?:(?:tacacs|radius)-server|server-private)(?: \S+){0,8}? key|crypto isakmp key|failover key)"), "tacacs-server host 10.0.0.2 key «sesame»"),
    Pattern::new("key-string |wpa-psk |set-key |authentication-key |digest-key ", Secret, setting!(r"\b(?:key-string(?: password)?|(?:wpa-psk|set-key) (?:ascii|hex)|(?:authentication|message-digest)-key \d+ (?:md5|sha\S*)|ospf authentication-key)"), " ip ospf message-digest-key 1 md5 «sesame»"),
    Pattern::new("pre-shared-key ", Secret, setting!(r"(?:^\s+|^set .*|ikev\d \S*\s?)pre-shared-key(?: (?:local|remote|address \S+(?: \S+)? key|key))?"), " pre-shared-key local «sesame»"),
    Pattern::new("standby |vrrp |nhrp ", Secret, r"^\s*(?:(?:standby|vrrp) \d+|ip nhrp) authentication (?:text )?(\S+)$", " standby 1 authentication «sesame»"),
    Pattern::new(" auth | authentication-mode ", Secret,
        r"\b(?:snmp\S* user|snmpv3 user|usm-user) .*?auth(?:entication-mode)? (?:md5|sha\S*)(?: (?:auth-pass )?(?:encrypted|plaintext|ciphertext|cipher))? (\S+)(?: priv(?:acy-mode)?(?: (?:3?des\d*|aes(?:[ -]?\d+)?))?(?: (?:priv-pass )?(?:encrypted|plaintext|ciphertext|cipher))? (\S+))?",
        "snmp-server user u g v3 auth sha «one» priv aes 128 «two»"),
    Pattern::new("createuser ", Secret, r#"\bcreateUser (?:-e \S+ )?\S+ (?:MD5|SHA\S*) ("[^"]+"|\S+)(?: (?:DES|AES\S*) ("[^"]+"|\S+))?"#, "createUser u SHA \"«one two»\" AES «three»"),
    Pattern::new(" community", Community, setting!(r"(?:(?:^|[#:+-])\s*(?:snmp-server|snmp-agent|snmp)|\bset (?:service )?snmp) community(?: (?:read|write|create))?"), "snmp-server community «public» RO"),
    Pattern::new("snmp-server host", Community, r"\bsnmp-server host (?:[a-z]+ )?\S+(?: vrf \S+)?(?: (?:traps?|informs|poll))?(?: version (?:1|2c?)| community)? (\S+)", "snmp-server host 10.0.0.9 version 2c «private»"),
    Pattern::new("rocommunity|rwcommunity|com2sec", Community, r"^\s*(?:r[ow]community6?|com2sec6?\s+\S+\s+\S+)\s+(\S+)", "rocommunity «public» 10.0.0.0/8"),
    // Juniper and VyOS
    Pattern::new(" community ", Community, r#"^ +community ("[^"]+"|\S+) \{$"#, "    community «ops» {"),
    Pattern::new("secret-data", Secret, r#"("[^"]+"|\S+); ## SECRET-DATA"#, "    value \"«sesame»\"; ## SECRET-DATA"),
    // Fortinet
    Pattern::new(" enc ", Password, r"\bset \S+ ENC (\S+)", "set auth-pwd ENC «{40}»"),
    // Huawei and H3C
    Pattern::new("%^%#|%@%@|%$%$|%+%#|$c$3$", Password, r"(%[\^@$+]%[#@$]\S{8,}|\$c\$3\$\S{8,})", "securityname cipher «%^%#{30}%^%#»"),
    Pattern::new(" simple | cipher | irreversible-cipher ", Password, r"(?:password|key|authentication(?:-mode \S+(?: \d+)?)?) (?:irreversible-cipher|cipher|simple) (\S+)$", " local-user app password cipher «sesame»"),
    Pattern::new(" key ", Secret, r"^ +key (\S*(?:[A-Za-z]\d|\d[A-Za-z]|[a-z][A-Z])\S*)$", "  key «blue7horse»"),
    // MikroTik
    Pattern::new("/snmp community ", Community, r"/snmp community (?:add|set) .*?\bname=(\S+)", "/snmp community add name=«ops» addresses=10.0.0.0/8"),
    // HP
    Pattern::new("password manager|password operator", Password, r#"^password (?:manager|operator) (?:user-name \S+ )?(?:sha\S*|plaintext) (\S+)"#, "password manager user-name \"admin\" sha1 \"«{40x}»\""),
    // Palo Alto
    Pattern::new("-aq==", Secret, r"(-AQ==[\w+/=]{20,})", "key «-AQ=={28}={22}==»;"),
];

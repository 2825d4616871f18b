//! Commands that take a secret under a short flag, or with none. One with a telling name needs no row.

use crate::term::mask::secret::Kind::{Community, Password, Secret};
use crate::term::mask::shapes::Pattern;

/// A pattern for a command, the arguments that may follow it, and those that come just before the secret.
macro_rules! argument {
    ($command:literal, $flag:literal) => {
        concat!(r"\b(?:", $command, r")(?: +[^\s|;&]+)*? +(?:", $flag, r#")('[^']+'|"[^"]+"|[^\s'"-]\S*)"#)
    };
}

/// The same for a secret that follows a user's name, within the same quotes.
macro_rules! login {
    ($command:literal, $flag:literal, $sign:literal) => {
        concat!(r"\b(?:", $command, r")(?: +[^\s|;&]+)*? +(?:", $flag, r#")['"]?[\w.@\\/-]*"#, $sign, r#"([^\s'"]+)"#)
    };
}

#[rustfmt::skip]
pub static COMMANDS: [Pattern; 27] = [
    Pattern::new("mysql|mariadb", Password,
        r#"(?:^|[^\w-])(?:mysql|mariadb)[\w-]*(?: +[^\s|;&]+)*? +-p('[^']+'|"[^"]+"|\d*[^\s'"\d:]\S*)"#, "mysqldump -u root -p«sesame» db"),
    Pattern::new("sshpass", Password, argument!("sshpass", "-p ?"), "sshpass -p '«open sesame»' ssh db"),
    Pattern::new(" login ", Password, argument!(r"(?:docker|podman|buildah|skopeo|nerdctl|registry|oras|oc|az|cf) login", "-p[ =]"), "docker login -u ci -p «sesame» example.com"),
    Pattern::new("redis-cli|valkey-cli", Password, argument!("redis-cli|valkey-cli", "-a "), "redis-cli -h cache -a «sesame» ping"),
    Pattern::new("> auth ", Password, r"(?i):\d+(?:\[\d+\])?> auth (?:\S+ )?(\S+)$", "127.0.0.1:6379> AUTH app «sesame»"),
    Pattern::new("mongo|cqlsh", Password, argument!("mongo(?:sh|dump|restore|export|import)?|cqlsh", "-p "), "mongosh -u app -p «sesame»"),
    Pattern::new("sqlcmd|bcp |ipmitool|mosquitto_|unzip |zip -", Password, argument!(r"sqlcmd|bcp|ipmitool|mosquitto_[ps]ub|unzip|zip", "-P ?"), "ipmitool -H bmc -U admin -P «sesame» power status"),
    Pattern::new("ldap", Password, argument!("ldap(?:search|add|modify|delete|whoami|passwd)", "-w ?"), "ldapsearch -x -D cn=admin -w «sesame»"),
    Pattern::new("7z a |7z x |7z e |7z t |7za |rar ", Password, argument!("7za?|unrar|rar", "-p"), "7z a -p«sesame» x.7z"),
    Pattern::new("curl |etcdctl|http -|https -", Password, login!("curl|etcdctl|https?", "-[a-zA-Z]*[uU] ?|-a |--(?:proxy-)?user[ =]", ":"), "curl -s -u admin:«sesame» example.com"),
    Pattern::new("smbclient|rpcclient|net ads", Password, login!("smbclient|rpcclient|net ads", "-U ?", "%"), "smbclient //files/x -U app%«sesame»"),
    Pattern::new("lftp ", Password, login!("lftp", "-u ", ","), "lftp -u app,«sesame» example.com"),
    Pattern::new("freerdp", Password, argument!(r"\w*freerdp\d?", "/p:"), "xfreerdp /v:10.0.0.5 /p:«sesame»"),
    Pattern::new("net use", Password, r"(?i)\bnet use .*?/user:\S+ +([^\s/]\S*)", r"net use Z: \\files\x /user:app «sesame»"),
    Pattern::new("gh secret set", Secret, argument!("gh secret set", "--body[ =]|-b ?"), "gh secret set DEPLOY --body «sesame»"),
    Pattern::new("-securestring", Password, r#"(?i)ConvertTo-SecureString (?:-(?:String|AsPlainText|Force) )*('[^']+'|"[^"]+")"#, "ConvertTo-SecureString '«sesame»' -AsPlainText"),
    Pattern::new("operator unseal|vault login", Secret, r"\b(?:operator unseal|vault login)(?: -\S+)* ([\w+/.=-]{24,})", "vault operator unseal «{44}»"),
    Pattern::new("alias set |host add |wpa_passphrase |net user ", Password,
        r#"\b(?:mc (?:alias set|config host add) \S+ \S+|wpa_passphrase|net user) +(?:"[^"]+"|\S+) +('[^']+'|"[^"]+"|[^\s/|>*]\S*)"#, "mc alias set store https://example.com app «sesame»"),
    Pattern::new("useradd |usermod |psexec|cmdkey ", Password, argument!(r"useradd|usermod|(?i:psexec)\S*|cmdkey", "-p |/pass:"), "useradd -m -p «sesame» app"),
    Pattern::new("openssl ", Password, argument!("openssl (?:enc|aes\\S*)", "-[kK] "), "openssl enc -aes-256-cbc -k «sesame» -in x"),
    Pattern::new("sqlplus|expdp|impdp", Password, r"\b(?:sqlplus|expdp|impdp)(?: +-\w+)* +\w+/([^\s@]+)", "sqlplus app/«sesame»@db"),
    Pattern::new(" pass:", Password, r#" -pass(?:in|out|word)? ['"]?pass:([^\s'"]+)"#, "openssl pkcs12 -passout pass:«sesame»"),
    Pattern::new("chpasswd", Password, r#"\becho ['"]?[\w.-]+:([^\s'"]+)['"]? *\| *(?:sudo )?chpasswd"#, "echo 'app:«sesame»' | chpasswd"),
    Pattern::new("sudo -s|-stdin", Password, r#"\becho (?:-n )?('[^']+'|"[^"]+"|\S+) *\| *(?:sudo -S|(?:sudo )?passwd --stdin|[^|]*--password-stdin)"#, "echo «sesame» | sudo -S true"),
    Pattern::new("htpasswd|rabbitmqctl", Password,
        r"\b(?:htpasswd(?: +-\w+)*? +-\w*b\w*(?: +-\w+)* +\S+|rabbitmqctl (?:add_user|change_password)) +\S+ +([^\s|>]\S*)", "htpasswd -bc users app «sesame»"),
    Pattern::new("snmp", Community, argument!("snmp(?:bulk)?(?:walk|get|set|getnext|trap|table)", "-c ?"), "snmpwalk -v2c -c «ops» sw1"),
    Pattern::new("snmp", Secret, r"\bsnmp(?:bulk)?(?:walk|get|set|getnext|trap|table) .*?-A (\S+)(?:(?: -x \S+)? -X (\S+))?", "snmpget -v3 -a SHA -A «sesame» -x AES -X «barley» sw1"),
];

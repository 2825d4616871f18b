//! Knows a prompt for a password by its text, which is all that there is beyond ssh.

/// No prompt has more text after the word that gives it away.
const AFTER_BYTES: usize = 200;

/// How a row's words must stand in a prompt.
#[derive(Clone, Copy)]
enum Standing {
    /// Anywhere, so that an ending or a compound doesn't matter.
    Within,
    /// As a word by itself.
    Alone,
}

use Standing::{Alone, Within};

/// Words in small letters, separated by `|`, and a prompt that has one. The languages are those of Debian's catalogues
/// for sudo, su, passwd, PAM and GnuPG.
#[rustfmt::skip]
const WORDS: &[(&str, Standing, &str)] = &[
    ("password|passwd|passphrase|pass phrase|passcode|pass code|passkey|will be hidden|input is hidden", Within, "Master password: [input is hidden] "),
    ("pin|otp|totp|mfa|2fa|psk|puk", Alone, "Enter MFA code for arn:aws:iam::1:mfa/app: "),
    ("verification code|one-time|one time|security code|two-factor|two factor|2-factor|two-step|2-step", Within, "Verification code: "),
    ("authentication code|authenticator|auth code|recovery code|backup code|token code|tokencode|sms code", Within, "Authenticator code: "),
    ("yubikey|securid", Within, "YubiKey for `me': "),
    ("api key|api token|access token|secret key|secret access key|client secret|unseal key|recovery key|encryption key", Within, "Enter API key: "),
    ("enter token|enter secret|your token|enable secret|shared secret|vault secret", Within, "Paste your token: "),
    ("passwort|kennwort|passsatz|mantra|bestätigungscode", Within, "[sudo] Passwort für me: "),
    ("mot de passe|phrase secrète|phrase de passe|code de vérification|code personnel", Within, "[sudo] Mot de passe de me\u{a0}: "),
    ("contraseña|contrasenya|contrasinal|contrasigno|kontrasenyas|frase de paso|frase de pas|código de verificación", Within, "[sudo] contraseña para me: "),
    ("senha|palavra-passe|palavra passe|frase secreta|frase-secreta|frase-passe", Within, "[sudo] senha para me: "),
    ("parola|parolă|parole|parool|frază-parolă|fraza de acces", Within, "[sudo] me için parola: "),
    ("wachtwoord|wachtzin", Within, "[sudo] wachtwoord voor me: "),
    ("passord|lösenord|lösenfras|adgangskode|adgangsfrase|kodeord", Within, "[sudo] lösenord för me: "),
    ("salasana|salalause", Within, "[sudo] me-käyttäjän salasana: "),
    ("hasł|heslo|hesla|geslo|lozink|zaporka|šifr", Within, "[sudo] hasło użytkownika me: "),
    ("jelsz|jelmondat", Within, "[sudo] me jelszava: "),
    ("slaptažod", Within, "Slaptažodis: "),
    ("şifr", Within, "Şifrə: "),
    ("pasahitz", Within, "Pasahitza: "),
    ("pasvort|pasfraz", Within, "Pasvorto: "),
    ("focal faire|fhocal faire", Within, "Focal faire: "),
    ("sandi", Alone, "Kata sandi: "),
    ("mật khẩu", Within, "[sudo] mật khẩu cho me: "),
    ("phasiwedi", Within, "Iphasiwedi: "),
    ("парол|лозинк|пінкод|пин|құпия", Within, "[sudo] пароль для me: "),
    ("συνθηματικ|κωδικ|φράση κλειδί", Within, "Συνθηματικό: "),
    ("პაროლ", Within, "პაროლი: "),
    ("ססמה|סיסמה|ססמת|סיסמת", Within, "ססמה: "),
    ("كلمة السر|كلمة سر|كلمة المرور", Within, "كلمة السر: "),
    ("密码|密碼|口令|密語|验证码|驗證碼", Within, "[sudo] me 的密码："),
    ("パスワード|パスフレーズ|確認コード", Within, "[sudo] me のパスワード:"),
    ("암호|비밀번호|비밀 번호", Within, "[sudo] me 암호: "),
    ("शब्दकूट|कूटशब्द|गुप्तशब्द|पासवर्ड", Within, "शब्दकूट: "),
    ("পাসও|গুপ্তশব্দ", Within, "পাসওয়ার্ড: "),
    ("પાસવર્ડ", Within, "પાસવર્ડ: "),
    ("ਪਾਸਵਰਡ", Within, "ਪਾਸਵਰਡ: "),
    ("ପ୍ରବେଶ ସଙ୍କେତ", Within, "ପ୍ରବେଶ ସଙ୍କେତ: "),
    ("கடவுச்சொல", Within, "கடவுச்சொல்: "),
    ("సంకేతపద", Within, "సంకేతపదము: "),
    ("ಗುಪ್ತಪದ", Within, "ಗುಪ್ತಪದ: "),
    ("അടയാളവാക്ക", Within, "അടയാളവാക്ക്: "),
    ("රහස්පද|මුරපද", Within, "රහස්පදය: "),
    ("ཆོག་ཡིག", Within, "ཆོག་ཡིག་: "),
    ("សម្ងាត់", Within, "ពាក្យសម្ងាត់\u{a0}៖ "),
];

/// Prompts that are one word.
const WHOLE: &str = "token secret";

/// Whether `line`, up to the cursor, asks for a password or a second factor.
pub fn is_password(line: &str) -> bool {
    let line = line[line.ceil_char_boundary(line.len().saturating_sub(2 * AFTER_BYTES))..].trim_end();
    // What may follow the colon: a remark, or a star for each key.
    let line = line.trim_end_matches(['*', '•', '●']).trim_end();
    let remark = line.rfind(['[', '(']).filter(|_| line.ends_with([']', ')']));
    let Some(asked) = [Some(line), remark.map(|start| line[..start].trim_end())]
        .into_iter()
        .find_map(|line| line?.strip_suffix([':', '：', '៖', '?', '？']))
    else {
        return false;
    };
    let (asked, line) = (asked.trim().to_lowercase(), line.to_lowercase());
    let has = |word: &str, standing: Standing| {
        line.match_indices(word).any(|(at, _)| {
            let (before, after) = (&line[..at], &line[at + word.len()..]);
            let is_alone = !before.ends_with(char::is_alphanumeric) && !after.starts_with(char::is_alphanumeric);
            after.len() <= AFTER_BYTES && (matches!(standing, Within) || is_alone)
        })
    };
    WHOLE.split(' ').any(|word| word == asked)
        || WORDS.iter().any(|&(words, standing, _)| words.split('|').any(|word| has(word, standing)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_rows_prompt_is_one_by_that_row_and_other_questions_are_not() {
        for (words, _, prompt) in WORDS {
            assert!(is_password(prompt), "{prompt}");
            assert!(words.split('|').any(|word| prompt.to_lowercase().contains(word)), "{prompt}");
        }
        for prompt in
            ["Enter passphrase for key 'k':", "Enter PEM pass phrase:", "Password: ****", "Token: ", "Password? "]
        {
            assert!(is_password(prompt), "{prompt}");
        }
        for other in
            ["bad password", "Spin: ", "Username: ", "login: ", "Unexpected token: ", "Go on? [y/N] ", "пароль неверен"]
        {
            assert!(!is_password(other), "{other}");
        }
    }
}

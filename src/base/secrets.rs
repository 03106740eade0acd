//! Taking what looks like a key or a token out of someone's words.

use leakguard::{Kind, Mask, Redactor, detectors::HighEntropy};
use regex::{Captures, Regex};

const MASK: &str = "[redacted]";
/// What a key of no known shape may be called.
const NAME: &str = r"(?:password|passwd|[_-]pass|pwd|secret|token|key|authorization)(?:[_-]\w+)*";

/// Each has the text that stays as its first group, and the secret as its second. With each, whether any word there is
/// a secret, and not only one that looks made up.
fn rules() -> [(String, bool); 8] {
    [
        (r"(://[^ /:@]*:)([^ ]+)(@)".into(), true),
        (r"((?i:authorization)\W+(?i:basic|bearer) )([^ ]{8,})".into(), true),
        (r#"(\b(?:[A-Z_]*(?:PASSWORD|SECRET|TOKEN|_PASS|_KEY)[A-Z_]*)=)([^ "'$][^ ]{5,})"#.into(), true),
        (format!(r#"((?i:{NAME})["']?\s*[=:]\s*["'])([^"']{{8,}})"#), false),
        (
            format!(
                r#"((?i:{NAME}(?:["'*]*\s*[=:]|(?: \w+){{0,3}} (?:is|to) )|bearer )["'*\s]*)([^ "';,&]{{8,}}(?:&[^ ="']*(?: |$))?)"#
            ),
            false,
        ),
        (r"( -u \w+:|mysql\w* .*-p)([^ ]{6,})".into(), true),
        (r"(AKIA\w{16}[ :,]+)([\w/+]{40})".into(), true),
        // A commit's id has 40 or 64.
        (r"(\b)([0-9a-f]{32})\b".into(), true),
    ]
}

pub fn redacted(line: &str) -> String {
    use Kind::*;
    let known = [
        AwsAccessKey,
        AzureConnectionString,
        DiscordToken,
        GitHubToken,
        GoogleApiKey,
        Jwt,
        OpenAiKey,
        PrivateKey,
        SlackToken,
        StripeKey,
        TelegramToken,
        UrlCredentials,
    ];
    // A commit's id has at most 4 bits in each character, and a long name in code seldom more.
    let redactor = Redactor::only(&known).with_detector(HighEntropy::new(24, 4.25)).mask(Mask::fixed(MASK));
    let mut line = line.to_owned();
    for (pattern, is_certain) in rules() {
        let mask = |found: &Captures| {
            let value = found[2].trim_end();
            let is_code = value.ends_with([')', ']']) || value.contains('/') && value.contains('.');
            let is_secret = is_certain || value.contains(|sign: char| sign.is_ascii_digit()) && !is_code;
            let rest = &found[0][found[1].len() + value.len()..];
            format!("{}{}{rest}", &found[1], if is_secret { MASK } else { value })
        };
        line = Regex::new(&ascii(&pattern)).expect("the patterns are fixed").replace_all(&line, mask).into_owned();
    }
    redactor.clean(&line)
}

/// The tables of Unicode's letters take milliseconds to compile, in a hook.
fn ascii(pattern: &str) -> String {
    pattern
        .replace(r"\w", "[0-9A-Za-z_]")
        .replace(r"\W", "[^0-9A-Za-z_]")
        .replace(r"\s", "[ ]")
        .replace(r"\b", r"(?-u:\b)")
}

#[cfg(test)]
mod tests {
    use super::redacted;

    #[test]
    fn keys_go_and_the_words_around_them_stay() {
        let tail = "4f9Tq7Zx2Lm8Vb3Nc6Rw1Yh5Jd0Kp8Gs2Ue7";
        for start in ["ghp_", "sk-ant-api03-", "sk-proj-", "glpat-", "hf_", "npm_", "xoxb-1234-", "sk_live_", ""] {
            assert_eq!(redacted(&format!("deploy with {start}{tail} today")), "deploy with [redacted] today");
        }
        for (text, expected) in [
            ("set DB_PASSWORD=hunter22 there", "set DB_PASSWORD=[redacted] there"),
            ("the API key is 0123456789abcdef0123456789abcdef", "the API key is [redacted]"),
            ("open /a?b=1&api_key=0123456789abcdef&c=2", "open /a?b=1&api_key=[redacted]&c=2"),
            (r#"{"user":"bob","password":"hunter2222"}"#, r#"{"user":"bob","password":"[redacted]"}"#),
            ("Server=db;Password=Tr0ub4dor.3xyz;", "Server=db;Password=[redacted];"),
            ("SECRET_KEY_BASE=0123456789abcdef", "SECRET_KEY_BASE=[redacted]"),
            ("**password:** hunter2222", "**password:** [redacted]"),
            ("send Authorization: Basic YWJjOmFiYw==", "send Authorization: Basic [redacted]"),
            ("SECRET_KEY='django-x7#k2!m@9q$w(e)r' ok", "SECRET_KEY='[redacted]' ok"),
            ("change the password to Summer2024! now", "change the password to [redacted] now"),
            ("the password for the db is Tr0ub4dor&3 ok", "the password for the db is [redacted] ok"),
            ("JWT_SECRET=supersecret npm start", "JWT_SECRET=[redacted] npm start"),
            ("curl -u admin:Tr0ub4dor3 example.com", "curl -u admin:[redacted] example.com"),
            ("use 9f86d081884c7d659a2feaa0c55ad015 there", "use [redacted] there"),
            ("postgres://app:p@ss/w0rd9@db/app", "postgres://[redacted]@db/app"),
            ("use token: 5f3a9c01d2", "use token: [redacted]"),
            ("connect to postgres://app:s3cret@db/app", "connect to postgres://[redacted]@db/app"),
        ] {
            assert_eq!(redacted(text), expected);
        }
    }

    #[test]
    fn ordinary_prompts_stay_as_they_are() {
        for text in [
            "revert 3f6ebe3f9d0c4a1b8e7d5c2a9f0b1e3d4c5a6b7f and ping ann@example.com",
            "rename parseOAuth2AuthorizationHeader in src/components/UserProfile2/index.tsx",
            "the token expires after 3600 seconds; see token utils/v2.py",
            "add db/migrate/20260301120000_add_index_to_users.rb for 550e8400-e29b-41d4-a716-446655440000",
            "fix test_handles_utf8_bom_with_crlf_endings at 127.0.0.1:8080",
        ] {
            assert_eq!(redacted(text), text);
        }
    }
}

//! Taking what looks like a key or a token out of someone's words.

use leakguard::{Kind, Mask, Redactor, detectors::HighEntropy};

const MASK: &str = "[redacted]";
const NAMES: [&str; 6] = ["password", "passwd", "secret", "token", "key", "pwd"];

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
    let mut words = Vec::new();
    let mut is_announced = false;
    for word in redactor.clean(line).split(' ') {
        let is_name = |name: &str| {
            NAMES.iter().any(|known| name.trim_end_matches(['"', '\'', ':', '=']).to_lowercase().ends_with(known))
        };
        // A key of no known shape shows by what it is called, as in `DB_PASSWORD=hunter22` or `token: 5f3a9c01`.
        words.push(match word.split_once(['=', ':']) {
            Some((name, value)) if is_name(name) && looks_made_up(value) => format!("{}{MASK}", &word[..=name.len()]),
            _ if is_announced && looks_made_up(word) => MASK.to_owned(),
            _ => word.to_owned(),
        });
        is_announced = is_name(word) || word == "Bearer" || is_announced && matches!(word, "is" | "=" | "");
    }
    words.join(" ")
}

/// It has digits among other signs, and is no path or call.
fn looks_made_up(word: &str) -> bool {
    let word = word.trim_end_matches(['.', ',']);
    word.len() >= 8 && word.contains(|sign: char| sign.is_ascii_digit()) && !word.contains(['.', '(', '['])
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

use serde_json::json;

use super::*;

fn redactor() -> Redactor {
    Redactor::new(&["ticket=(?<secret>[0-9]+)".to_owned()], Some("/home/dev")).unwrap()
}

#[test]
fn every_pattern_finds_its_example_also_in_nested_json() {
    for pattern in patterns::PATTERNS {
        let example = pattern.example.concat();
        let found = redactor().find(&example);
        assert_eq!(
            found.iter().map(|secret| secret.kind).collect::<Vec<_>>(),
            [pattern.kind],
            "{example}"
        );
        let secret = example[found[0].range.clone()]
            .lines()
            .last()
            .unwrap()
            .trim_start_matches(" 2\t");
        let mut text = format!("before\n{example}\nafter");
        for _ in 0..3 {
            let redacted = redactor().text(&text).into_owned();
            assert!(
                !redacted.contains(secret)
                    && redacted.contains("before")
                    && redacted.contains("after"),
                "{redacted}"
            );
            assert_eq!(redactor().text(&redacted), redacted);
            text = json!({ "output": text }).to_string();
        }
    }
}

#[test]
fn assignments_lose_their_values() {
    for (text, secret) in [
        (
            "aws_secret_access_key = wJal/K7MDENG/bPxRfiCYzq8vN2xK4mT7",
            "wJal",
        ),
        ("Server=db;Password=teatime;", "teatime"),
        ("password: hunter2", "hunter2"),
        ("password=correct-horse-battery", "horse"),
        ("const apiKey = 'abcd1234';", "abcd1234"),
        ("x-api-key: 0123456789abcdef", "0123"),
        ("GET /a?access_token=abc123def456&page=2", "abc123"),
        ("key: \"DB_PASS=teatime\"", "teatime"),
        ("see ticket=4711", "4711"),
    ] {
        assert!(!redactor().text(text).contains(secret), "{text}");
    }
}

#[test]
fn code_and_prose_about_secrets_stay() {
    for text in [
        "const password = req.body.password;",
        "login(user, password=password)",
        "apiKey: string; token: Token2;",
        "API_KEY=$OPENAI_API_KEY GITHUB_TOKEN=${{ secrets.TOKEN }}",
        "export API_KEY=your-key-here",
        "let token = lexer.next_token();",
        "max_tokens: 4096, token: \"identifier\", key: \"user_profile_2024\"",
        "password: \"Enter your password\"",
        "Authorization: Bearer <token>",
        "task-management-system-overview-2024 and sk-learn-compatible-estimators-list",
        "https://example.com:8080/a@b ssh://git@example.com PWD=/srv/app # pass: 1204",
        "commit 9478f954bbc6175a0eaef398d0a92c1d967c3bfe",
        "/home/developer /mnt/home/dev /home/dev.old",
    ] {
        assert_eq!(redactor().text(text), text);
    }
}

#[test]
fn a_secret_has_one_placeholder_wherever_it_stands() {
    let secret = "Zq8vN2xK4mT7pL1wR5yB3c";
    let mut value = json!({"echo": format!("got {secret}"), "env": [{"name": "API_KEY", "value": secret}], "/home/dev/a": 1});
    let mut redactor = redactor();
    redactor.learn(&value);
    redactor.value(&mut value);
    let placeholder = value["env"][0]["value"].as_str().unwrap();
    assert!(placeholder.starts_with("[REDACTED:secret#"));
    assert_eq!(value["echo"], format!("got {placeholder}"));
    assert_eq!((&value["~/a"], redactor.count()), (&json!(1), 1));
}

#[test]
fn escapes_in_nested_json_hide_nothing() {
    assert_eq!(
        redactor().text(r#"{"url":"redis:\/\/:teatime@db"}"#),
        r#"{"url":"redis://:[REDACTED:password]@db"}"#
    );
}

#[test]
fn a_runs_own_home_folder_is_hidden_too() {
    let mut redactor = redactor();
    redactor.hide_home_of(r"C:\Users\dev\app");
    assert_eq!(
        redactor.text(r"C:\Users\dev\a C:/Users/dev/b C:\\Users\\dev\\c"),
        r"~\a ~/b ~\\c"
    );
}

#[test]
fn a_known_secret_is_found_where_a_summary_cut_it() {
    let mut redactor = redactor();
    redactor.learn(&json!("PASSWORD=teatime42"));
    assert_eq!(
        redactor.text("log in with teatime…"),
        "log in with [REDACTED:secret]…"
    );
}

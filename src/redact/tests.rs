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
        let mut lines = example[found[0].range.clone()].lines();
        let secret = lines.rfind(|line| !line.starts_with("--")).unwrap();
        let secret = secret.trim_start_matches(" 2\t");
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

/// The lines of a list, each also as JSON inside JSON would spell it.
fn samples(list: &str) -> impl Iterator<Item = String> {
    list.lines().flat_map(|line| {
        let line = line.replace('⏎', "\n").replace('␛', "\x1b");
        let nested = |text: &String| Some(json!({ "output": text }).to_string());
        std::iter::successors(Some(format!("first\n{line}\nlast")), nested).take(3)
    })
}

/// In the list `§` stands for a key, `¢` for a password with symbols, and `¥` for a plain word.
#[test]
fn every_usual_way_to_write_a_secret_hides_all_of_it() {
    let values = [
        ('§', "Zq8vN2xK4mT7pL1wR5yB3cD6"),
        ('§', "7c1e9b40d2a85f63e0b7a4c9d1f82e56"),
        ('§', "k3vq8zmw1xr7tj5nb9hd2fgy"),
        ('¢', "Xk9&mP2$vL!q"),
        ('¢', "Winter#Lake77"),
        ('¢', "teatime42"),
        ('¢', "OuKcd(TDiD)FG"),
        ('¥', "marmalade"),
        ('¥', "r4Tz9Lq2Vx"),
    ];
    let mut leaks = Vec::new();
    for (slot, value) in values {
        for text in samples(include_str!("samples/secrets.txt")).filter(|it| it.contains(slot)) {
            let text = text.replace(slot, value);
            let redacted = redactor().text(&text).into_owned();
            let ends = [&value[..4], &value[value.len() - 4..]];
            if ends.iter().any(|end| redacted.contains(end))
                || !["first", "last"].iter().all(|it| redacted.contains(it))
                || redactor().text(&redacted) != redacted
            {
                leaks.push(redacted);
            }
        }
    }
    assert!(leaks.is_empty(), "{leaks:#?}");
}

#[test]
fn no_lookalike_changes() {
    let redacted = samples(include_str!("samples/harmless.txt"))
        .map(|text| redactor().text(&text).into_owned());
    let changed = Vec::from_iter(redacted.filter(|text| text.contains(MARK)));
    assert!(changed.is_empty(), "{changed:#?}");
}

#[test]
fn a_secret_is_told_by_its_kind_and_variable() {
    let told = |text| redactor().find(text)[0].to_string();
    assert_eq!(
        told("DB_PASSWORD=teatime"),
        "a secret (secret, given to DB_PASSWORD)"
    );
    assert_eq!(
        told("DB_URL=redis://:teatime@db"),
        "a secret (password, given to DB_URL)"
    );
    assert_eq!(told("open redis://:teatime@db"), "a secret (password)");
}

#[test]
fn a_field_is_judged_by_the_name_that_it_is_bound_to() {
    let mut value = json!({
        "password": "teatime",
        "args": ["--user", "ana", "--password", "teatime"],
        "headers": [["X-Api-Key", "teatime42"]],
        "attributes": [{"key": "db.password", "value": {"stringValue": "teatime"}}],
    });
    redactor().value(&mut value);
    let text = value.to_string();
    assert!(!text.contains("teatime") && text.contains("ana"), "{text}");
}

#[test]
fn no_cut_shows_any_of_a_known_secret() {
    for text in [
        "psql -c 'select 1' postgres://app:ZQJXVZQ@db.internal/shop --quiet",
        "cd /srv/app   &&   mysql --host db.internal --user root -pZQJX shop",
        "curl -s -d '{\"password\": \"ZQ JXV ZQJ\"}' localhost/login",
    ] {
        let mut redactor = redactor();
        redactor.learn(&json!(text));
        let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
        for at in 0..line.len() {
            for cut in [
                format!("`{}…` failed", &line[..at]),
                format!("ran …{}", &line[at..]),
            ] {
                let shown = redactor.text(&cut);
                assert!(!shown.contains(['Z', 'Q', 'J', 'X', 'V']), "{shown}");
            }
        }
    }
}

#[test]
fn a_home_is_hidden_on_any_drive_and_without_a_folder_of_the_run() {
    let shown = |folder, text: &str| {
        let mut redactor = Redactor::new(&[], None).unwrap();
        redactor.hide_home_of(folder);
        redactor.learn(&json!(text));
        redactor.text(text).into_owned()
    };
    assert_eq!(
        shown(
            r"D:\app",
            r"C:\Users\Ana Ng\a c:/users/bo /mnt/c/Users/bo/c C:\Users\Public"
        ),
        r"~\a ~ ~/c C:\Users\Public"
    );
    assert_eq!(
        shown("", "/home/dev/a file:///Users/bo/b"),
        "~/a file://~/b"
    );
    let others = "GET /home/feed https://app.internal/home/dev ./home/dev";
    assert_eq!(shown("/home/dev/app", others), others);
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
        r#"{"url":"redis:\/\/:[REDACTED:password]@db"}"#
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

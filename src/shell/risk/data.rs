//! The commands that empty a database, a volume or a bucket.

use super::Command;

/// `feeder` is the command whose output it reads.
pub fn is_destroyed_by(command: &Command, feeder: Option<&Command>) -> bool {
    wipes(command) || runs_destructive_sql(command, feeder)
}

fn wipes(command: &Command) -> bool {
    const WIPES: [(&str, &[&str]); 24] = [
        ("dropdb", &[]),
        ("mysqladmin", &["drop"]),
        ("redis-cli", &["flushall"]),
        ("redis-cli", &["flushdb"]),
        ("prisma", &["migrate", "reset"]),
        ("prisma", &["--force-reset"]),
        ("prisma", &["--accept-data-loss"]),
        ("supabase", &["db", "reset"]),
        ("rails", &["db:drop"]),
        ("rails", &["db:reset"]),
        ("artisan", &["migrate:fresh"]),
        ("manage.py", &["flush"]),
        ("dotnet", &["database", "drop"]),
        ("sqlx", &["database", "drop"]),
        ("docker", &["volume", "rm"]),
        ("docker", &["volume", "prune"]),
        ("docker", &["down", "-v"]),
        ("docker", &["--volumes"]),
        ("docker-compose", &["down", "-v"]),
        ("terraform", &["destroy"]),
        ("kubectl", &["delete", "namespace"]),
        ("kubectl", &["delete", "pvc"]),
        ("aws", &["s3", "rm", "--recursive"]),
        ("gh", &["repo", "delete"]),
    ];
    let says = |wanted: &&str| {
        command
            .args()
            .iter()
            .any(|arg| arg.text.eq_ignore_ascii_case(wanted))
    };
    // The tool may be run by an interpreter or a package manager.
    let is_run = |tool| {
        let runs_others = matches!(
            command.program(),
            "python" | "python3" | "php" | "pnpm" | "yarn" | "bun"
        );
        command.program() == tool
            || (runs_others && command.args().first().is_some_and(|it| it.text == tool))
    };
    WIPES
        .iter()
        .any(|(tool, words)| is_run(*tool) && words.iter().all(says))
}

fn runs_destructive_sql(command: &Command, feeder: Option<&Command>) -> bool {
    const CLIENTS: [&str; 8] = [
        "psql",
        "mysql",
        "mariadb",
        "sqlite3",
        "duckdb",
        "sqlcmd",
        "clickhouse-client",
        "wrangler",
    ];
    if !CLIENTS.contains(&command.program()) {
        return false;
    }
    let printer = feeder.filter(|it| matches!(it.program(), "echo" | "printf" | "cat"));
    let sources = [Some(command), printer].into_iter().flatten();
    let texts = sources.flat_map(|it| it.args().iter().chain(&it.redirects.document));
    texts
        .flat_map(|word| word.text.split(';'))
        .any(|statement| {
            let statement = statement.to_ascii_lowercase();
            matches!(
                Vec::from_iter(statement.split_whitespace())[..],
                ["drop", "table" | "database" | "schema", ..]
                    | ["truncate", _, ..]
                    | ["delete", "from", _]
            )
        })
}

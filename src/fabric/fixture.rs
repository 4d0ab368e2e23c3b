//! Small space files for tests. Each write is a commit of its own.

use std::path::PathBuf;

use rusqlite::{Connection, params};
use tempfile::TempDir;

use super::value::Value;
use super::{Entity, LATEST, SpaceFile};

pub const DID: &str = "did:key:zHome";

pub struct Fixture {
    pub path: PathBuf,
    db: Connection,
    _folder: Option<TempDir>,
}

impl Fixture {
    pub fn new() -> Self {
        Self::named(DID)
    }

    pub fn named(stem: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self::at(folder.path().join(format!("{stem}.sqlite")), Some(folder))
    }

    /// Another space in the same folder.
    pub fn sibling(&self, did: &str) -> Self {
        Self::at(self.path.with_file_name(format!("{did}.sqlite")), None)
    }

    fn at(path: PathBuf, folder: Option<TempDir>) -> Self {
        let fixture = Self {
            db: Connection::open(&path).unwrap(),
            path,
            _folder: folder,
        };
        fixture.sql(include_str!("fixture.sql"));
        fixture
    }

    pub fn sql(&self, sql: &str) {
        self.db.execute_batch(sql).unwrap();
    }

    pub fn write(&self, entity: Entity<'_>, op: &str, json: Option<&str>) {
        self.db
            .execute(
                r#"INSERT INTO "commit" (branch) VALUES (?1)"#,
                [entity.branch],
            )
            .unwrap();
        let (seq, data) = (
            self.db.last_insert_rowid(),
            json.map(|json| format!("fvj1:{json}")),
        );
        let row = params![entity.branch, entity.id, entity.scope, seq, op, data];
        self.db
            .execute(
                "INSERT INTO revision VALUES (?1, ?2, ?3, ?4, 0, ?5, ?6, ?4)",
                row,
            )
            .unwrap();
    }

    pub fn set_in(&self, scope: &str, id: &str, value: &str) {
        self.write(
            Entity {
                scope,
                ..Entity::shared(id)
            },
            "set",
            Some(&format!(r#"{{"value":{value}}}"#)),
        );
    }

    pub fn set(&self, id: &str, value: &str) {
        self.set_in("space", id, value);
    }

    pub fn patch(&self, id: &str, operations: &str) {
        self.write(Entity::shared(id), "patch", Some(operations));
    }

    pub fn open(&self) -> SpaceFile {
        SpaceFile::open(&self.path).unwrap()
    }
}

/// Decodes `fvj1:` text, given without its prefix.
pub fn value(json: &str) -> Value {
    Value::decode(format!("fvj1:{json}").as_bytes()).unwrap()
}

/// A link in the form that the connector writes, given the members of its payload.
pub fn link(payload: &str) -> String {
    format!(r#"{{"/quote":{{"/":{{"link@1":{{{payload}}}}}}}}}"#)
}

pub fn link_to(id: &str) -> String {
    link(&format!(r#""id":"{id}""#))
}

/// An entity's latest value as JSON.
pub fn read(space: &SpaceFile, id: &str) -> String {
    space
        .state(Entity::shared(id), LATEST)
        .unwrap()
        .unwrap()
        .value()
        .unwrap()
        .to_string()
}

pub fn path(segments: &[&str]) -> Vec<String> {
    segments.iter().map(|&segment| segment.into()).collect()
}

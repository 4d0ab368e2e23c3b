//! Rebuilding a document from sets, patches, snapshots and parent branches.

use anyhow::{Context, Result, bail, ensure};
use rusqlite::{OptionalExtension, params};

use super::value::Value;
use super::{SpaceFile, patch, scope};

/// A commit's number. One counter runs over all branches of a space.
pub type Seq = i64;

/// The seq that stands for "as of now".
pub const LATEST: Seq = Seq::MAX;

/// One line of revisions.
#[derive(Clone, Copy, Debug)]
pub struct Entity<'a> {
    pub branch: &'a str,
    pub id: &'a str,
    pub scope: &'a str,
}

impl<'a> Entity<'a> {
    /// In the shared scope of the default branch.
    pub fn shared(id: &'a str) -> Self {
        Self {
            branch: "",
            id,
            scope: scope::SPACE,
        }
    }
}

/// An entity as some commit left it.
#[derive(Debug)]
pub struct State {
    /// The last commit that wrote it.
    pub seq: Seq,
    /// `None` once it is deleted.
    pub document: Option<Value>,
}

impl State {
    pub fn value(&self) -> Option<&Value> {
        self.document.as_ref()?.get("value")
    }

    pub fn into_value(self) -> Option<Value> {
        self.document?.get_mut("value").map(std::mem::take)
    }
}

struct Row {
    seq: Seq,
    op_index: i64,
    op: String,
    data: Option<Vec<u8>>,
}

impl Row {
    fn read(row: &rusqlite::Row<'_>) -> rusqlite::Result<Self> {
        Ok(Self {
            seq: row.get(0)?,
            op_index: row.get(1)?,
            op: row.get(2)?,
            data: row.get(3)?,
        })
    }

    /// Turns the document before this row into the one after it.
    fn apply(&self, document: Option<Value>) -> Result<Option<Value>> {
        let data = self.data.as_deref();
        let document = match self.op.as_str() {
            "delete" => None,
            "set" => data.map(Value::decode).transpose()?,
            "patch" => {
                let mut document = document.unwrap_or_else(|| Value::object([]));
                if let Some(data) = data {
                    patch::apply(&mut document, Value::decode(data)?)?;
                }
                Some(document)
            }
            _ => bail!("there is no such operation"),
        };
        ensure!(
            document
                .iter()
                .all(|document| document.as_object().is_some()),
            "the document is not an object"
        );
        Ok(document)
    }
}

impl SpaceFile {
    /// The branch and its ancestors, each with the last of its seqs that shows through at `seq`.
    pub(super) fn lineage(&self, branch: &str, seq: Seq) -> Result<Vec<(String, Seq)>> {
        let mut parent_of = self.db.prepare_cached(
            "SELECT parent_branch, coalesce(fork_seq, 0) FROM branch WHERE name = ?1 AND parent_branch IS NOT NULL",
        )?;
        let mut lineage: Vec<(String, Seq)> = Vec::new();
        let mut next = Some((branch.to_owned(), seq));
        while let Some((name, seq)) = next {
            ensure!(
                lineage.iter().all(|(seen, _)| *seen != name),
                "branch {name:?} is its own ancestor"
            );
            next = parent_of
                .query_row([&name], |row| Ok((row.get(0)?, seq.min(row.get(1)?))))
                .optional()?;
            lineage.push((name, seq));
        }
        Ok(lineage)
    }

    /// The entity at `seq`; `None` if nothing had written it by then.
    pub fn state(&self, entity: Entity<'_>, seq: Seq) -> Result<Option<State>> {
        for (branch, seq) in self.lineage(entity.branch, seq)? {
            if let Some(state) = self.rebuild(
                Entity {
                    branch: &branch,
                    ..entity
                },
                seq,
                None,
            )? {
                return Ok(Some(state));
            }
        }
        Ok(None)
    }

    /// Calls `visit` with the entity after each commit that wrote it, inherited ones first, in one pass.
    pub fn replay(
        &self,
        entity: Entity<'_>,
        visit: &mut dyn FnMut(Seq, Result<&State>) -> Result<()>,
    ) -> Result<()> {
        for (branch, seqs) in self.writes(entity)? {
            let mut known = None;
            for seq in seqs {
                match self.rebuild(
                    Entity {
                        branch: &branch,
                        ..entity
                    },
                    seq,
                    known.take(),
                ) {
                    Ok(None) => {}
                    Ok(Some(state)) => visit(seq, Ok(known.insert(state)))?,
                    Err(error) => visit(seq, Err(error))?,
                }
            }
        }
        Ok(())
    }

    /// The seqs that wrote the entity, by the branch that holds them, oldest first.
    pub(super) fn writes(&self, entity: Entity<'_>) -> Result<Vec<(String, Vec<Seq>)>> {
        let mut query = self.db.prepare_cached(
            "SELECT DISTINCT seq FROM revision WHERE branch = ?1 AND id = ?2 AND scope_key = ?3 AND seq <= ?4 ORDER BY seq",
        )?;
        let mut writes = Vec::new();
        for (branch, last) in self.lineage(entity.branch, LATEST)?.into_iter().rev() {
            let seqs = query.query_map(params![branch, entity.id, entity.scope, last], |row| {
                row.get(0)
            })?;
            let seqs = seqs.collect::<Result<_, _>>()?;
            writes.push((branch, seqs));
        }
        Ok(writes)
    }

    /// Reads one branch's rows backwards from `seq` to the nearest starting point (a set, a delete, a
    /// snapshot or an earlier state that is already `known`) and applies them forwards.
    fn rebuild(&self, entity: Entity<'_>, seq: Seq, known: Option<State>) -> Result<Option<State>> {
        let Entity { branch, id, scope } = entity;
        let mut query = self.db.prepare_cached(
            "SELECT seq, op_index, op, CAST(data AS BLOB) FROM revision
             WHERE branch = ?1 AND id = ?2 AND scope_key = ?3 AND seq <= ?4 ORDER BY seq DESC, op_index DESC",
        )?;
        let mut rows = query
            .query_map(params![branch, id, scope, seq], Row::read)?
            .peekable();
        let (seq, patched) = match rows.peek() {
            None => return Ok(None),
            Some(Ok(last)) => (last.seq, last.op == "patch"),
            Some(Err(_)) => (seq, false),
        };
        let known_seq = known.as_ref().map(|state| state.seq);
        let snapshot = if patched {
            self.snapshot(entity, known_seq, seq)?
        } else {
            None
        };
        let floor = snapshot.as_ref().map(|(seq, _)| *seq).or(known_seq);

        let mut pending = Vec::new();
        let mut based = false;
        while !based
            && let Some(row) = rows.next().transpose()?
            && floor < Some(row.seq)
        {
            based = row.op != "patch";
            pending.push(row);
        }
        let mut document = match snapshot {
            _ if based => None,
            Some((seq, stored)) => Some(Value::decode(&stored).with_context(|| {
                format!("cannot read the snapshot of {id} (scope {scope}) at seq {seq}")
            })?),
            None => known.and_then(|state| state.document),
        };
        for row in pending.iter().rev() {
            document = row.apply(document).with_context(|| {
                format!(
                    "cannot read {id} (scope {scope}) at seq {}, operation {} ({})",
                    row.seq, row.op_index, row.op
                )
            })?;
        }
        Ok(Some(State { seq, document }))
    }

    /// The latest snapshot later than `after` and no later than `seq`.
    fn snapshot(
        &self,
        entity: Entity<'_>,
        after: Option<Seq>,
        seq: Seq,
    ) -> Result<Option<(Seq, Vec<u8>)>> {
        let mut query = self.db.prepare_cached(
            "SELECT seq, CAST(value AS BLOB) FROM snapshot
             WHERE branch = ?1 AND id = ?2 AND scope_key = ?3 AND seq > ?4 AND seq <= ?5 ORDER BY seq DESC LIMIT 1",
        )?;
        let key = params![
            entity.branch,
            entity.id,
            entity.scope,
            after.unwrap_or(Seq::MIN),
            seq
        ];
        Ok(query
            .query_row(key, |row| Ok((row.get(0)?, row.get(1)?)))
            .optional()?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fabric::fixture::Fixture;

    const INCREMENT: &str = r#"[{"op":"increment","path":"/value","by":1}]"#;

    fn at(space: &SpaceFile, branch: &str, seq: Seq) -> String {
        let state = space
            .state(
                Entity {
                    branch,
                    ..Entity::shared("a")
                },
                seq,
            )
            .unwrap();
        state
            .as_ref()
            .and_then(State::value)
            .map_or("absent".into(), Value::to_string)
    }

    #[test]
    fn a_branch_sees_its_parent_up_to_the_fork_but_never_patches_it() {
        let fixture = Fixture::new();
        fixture.set("a", "10");
        fixture.patch("a", INCREMENT);
        fixture.patch("a", INCREMENT);
        fixture.sql("INSERT INTO branch VALUES ('draft', '', 2), ('nested', 'draft', 1), ('loop', 'loop', 1)");
        fixture.write(
            Entity {
                branch: "draft",
                ..Entity::shared("a")
            },
            "patch",
            Some(INCREMENT),
        );
        let space = fixture.open();
        let seen = [
            ("", LATEST),
            ("draft", 3),
            ("draft", 4),
            ("nested", LATEST),
            ("unknown", LATEST),
            ("", 0),
        ];
        assert_eq!(
            seen.map(|(branch, seq)| at(&space, branch, seq)),
            ["12", "11", "1", "10", "absent", "absent"]
        );
        assert!(space.lineage("loop", LATEST).is_err());
    }

    #[test]
    fn a_snapshot_replaces_earlier_rows_and_a_replay_agrees_with_single_reads() {
        let fixture = Fixture::new();
        fixture.set("a", "0");
        for _ in 0..3 {
            fixture.patch("a", INCREMENT);
        }
        fixture.write(Entity::shared("a"), "delete", None);
        fixture.patch("a", INCREMENT);
        fixture.sql(r#"INSERT INTO snapshot VALUES ('', 'a', 'space', 3, 'fvj1:{"value":100}')"#);
        let space = fixture.open();
        let want = ["0", "1", "100", "101", "absent", "1"];
        assert_eq!([1, 2, 3, 4, 5, 6].map(|seq| at(&space, "", seq)), want);
        let mut replayed = Vec::new();
        let mut visit = |_, state: Result<&State>| {
            replayed.push(state?.value().map_or("absent".into(), Value::to_string));
            Ok(())
        };
        space.replay(Entity::shared("a"), &mut visit).unwrap();
        assert_eq!(replayed, want);
    }

    #[test]
    fn a_broken_row_is_named_and_a_later_set_heals() {
        let fixture = Fixture::new();
        fixture.set("a", r#""text""#);
        fixture.patch("a", INCREMENT);
        fixture.patch("a", "[]");
        fixture.set("a", "5");
        let space = fixture.open();
        assert_eq!(
            format!("{:#}", space.state(Entity::shared("a"), 3).unwrap_err()),
            r#"cannot read a (scope space) at seq 2, operation 0 (patch): patch operation 0 ("increment" at "/value"): the target is not a number"#
        );
        assert_eq!(at(&space, "", 4), "5");
    }
}

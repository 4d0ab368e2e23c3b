//! The index tables that hold a list of rows for each run.

use anyhow::Result;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Params, Row, ToSql, params_from_iter};

use super::{Store, Writer};
use crate::model::{Key, Scope, Time};

/// A row of a table whose first two columns, and key, are `run` and `ordinal`.
pub trait IndexRow: PartialEq + Sized {
    const TABLE: &str;

    fn read(columns: &mut Columns<'_>) -> rusqlite::Result<Self>;

    /// Hands over the further columns in order. Those left out at the end are null.
    fn write<T>(&self, put: impl FnOnce(&[&dyn ToSql]) -> T) -> T;
}

/// The columns of a row that have yet to be read.
pub struct Columns<'a> {
    row: &'a Row<'a>,
    next: usize,
}

impl<'a> Columns<'a> {
    fn after_key(row: &'a Row<'a>) -> Self {
        Self { row, next: 2 }
    }

    pub fn take<T: FromSql>(&mut self) -> rusqlite::Result<T> {
        self.next += 1;
        self.row.get(self.next - 1)
    }

    pub fn skip(&mut self, columns: usize) {
        self.next += columns;
    }
}

/// An enum, stored by its name.
pub struct ByName<T>(pub T);

impl<T: Copy + Into<&'static str>> ToSql for ByName<T> {
    fn to_sql(&self, column: Assign<'_>) -> rusqlite::Result<()> {
        self.0.into().to_sql(column)
    }
}

impl<T: std::str::FromStr> FromSql for ByName<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        (value.as_str()?.parse().map(Self)).map_err(|_| FromSqlError::InvalidType)
    }
}

/// A number from a trace, which may be past SQLite's signed integers.
pub struct Unsigned(pub u64);

impl ToSql for Unsigned {
    fn to_sql(&self, column: Assign<'_>) -> rusqlite::Result<()> {
        self.0.cast_signed().to_sql(column)
    }
}

impl FromSql for Unsigned {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        Ok(Self(value.as_i64()?.cast_unsigned()))
    }
}

impl ToSql for Key {
    fn to_sql(&self, column: Assign<'_>) -> rusqlite::Result<()> {
        self.bits().cast_signed().to_sql(column)
    }
}

impl FromSql for Key {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        Ok(Self::from_bits(value.as_i64()?.cast_unsigned()))
    }
}

impl ToSql for Time {
    fn to_sql(&self, column: Assign<'_>) -> rusqlite::Result<()> {
        self.millis().to_sql(column)
    }
}

impl FromSql for Time {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let millis = value.as_i64()?;
        Self::from_millis(millis).ok_or(FromSqlError::OutOfRange(millis))
    }
}

impl ToSql for Scope {
    fn to_sql(&self, column: Assign<'_>) -> rusqlite::Result<()> {
        self.to_string().to_sql(column)
    }
}

impl FromSql for Scope {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        Self::parse(value.as_str()?).ok_or(FromSqlError::InvalidType)
    }
}

impl Store {
    /// One run's rows, in order.
    pub fn index_rows<R: IndexRow>(&self, run: i64) -> Result<Vec<R>> {
        let sql = format!("SELECT * FROM {} WHERE run = ? ORDER BY ordinal", R::TABLE);
        self.rows(&sql, [run], |row| R::read(&mut Columns::after_key(row)))
    }

    /// The rows of all runs that meet a condition, each with its run's key.
    pub fn index_rows_where<R: IndexRow>(
        &self,
        condition: &str,
        params: impl Params,
    ) -> Result<Vec<(i64, R)>> {
        let sql = format!(
            "SELECT * FROM {} WHERE {condition} ORDER BY run, ordinal",
            R::TABLE
        );
        self.rows(&sql, params, |row| {
            Ok((row.get(0)?, R::read(&mut Columns::after_key(row))?))
        })
    }
}

impl Writer {
    /// Replaces a run's rows. A run that has only grown keeps its earlier ones, and those are not written again.
    pub fn put_index_rows<R: IndexRow>(&self, run: i64, rows: &[R]) -> Result<()> {
        // Rows that cannot be read are as good as none.
        let stored = self.index_rows::<R>(run).unwrap_or_default();
        let kept = stored
            .iter()
            .zip(rows)
            .take_while(|(old, new)| old == new)
            .count();
        self.together(|connection| {
            let table = R::TABLE;
            let delete = format!("DELETE FROM {table} WHERE run = ? AND ordinal >= ?");
            connection.prepare_cached(&delete)?.execute((run, kept))?;
            let width = connection
                .prepare_cached(&format!("SELECT * FROM {table}"))?
                .column_count();
            let insert = format!("INSERT INTO {table} VALUES (?{})", ", ?".repeat(width - 1));
            let mut insert = connection.prepare_cached(&insert)?;
            for (ordinal, row) in rows.iter().enumerate().skip(kept) {
                row.write(|values| {
                    let key: [&dyn ToSql; 2] = [&run, &ordinal];
                    let null: &dyn ToSql = &rusqlite::types::Null;
                    let columns = key.iter().chain(values).chain(std::iter::repeat(&null));
                    insert.execute(params_from_iter(columns.take(width)))
                })?;
            }
            Ok(())
        })
    }
}

//! Which project a run's folder belongs to: the worktrees of one repository are one project.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::index::Summary;
use crate::model::path;

/// The project of each folder that some runs worked in.
pub struct Projects<'a>(BTreeMap<&'a str, String>);

/// What a worktree's path says of its repository.
#[derive(Debug, PartialEq)]
enum Home<'a> {
    Folder(&'a str),
    /// An agent keeps it in a pool of its own, under the repository's name.
    Pool {
        pool: &'a str,
        name: &'a str,
    },
}

impl<'a> Projects<'a> {
    pub fn of(runs: impl IntoIterator<Item = &'a Summary>) -> Self {
        Self::of_folders(runs.into_iter().filter_map(|run| run.cwd.as_deref()))
    }

    fn of_folders(folders: impl IntoIterator<Item = &'a str>) -> Self {
        let (mut projects, mut pooled) = (BTreeMap::new(), Vec::new());
        // Windows has several spellings of one folder.
        let mut spellings = BTreeMap::new();
        for cwd in BTreeSet::from_iter(folders) {
            let resolved = path::resolve(None, cwd);
            let project = match (main_checkout(&resolved), home(&resolved)) {
                (Some(checkout), _) => checkout,
                (_, Some(Home::Folder(folder))) => folder.to_owned(),
                (_, Some(Home::Pool { pool, name })) => {
                    pooled.push((cwd, format!("{pool}/{name}")));
                    continue;
                }
                (None, None) => cwd.to_owned(),
            };
            let key = path::key(&path::resolve(None, &project)).into_owned();
            projects.insert(cwd, spellings.entry(key).or_insert(project).clone());
        }
        for (cwd, own) in pooled {
            let namesakes = spellings.values().filter(|it| name(it) == name(&own));
            let project = match Vec::from_iter(namesakes).as_slice() {
                [only] => (*only).clone(),
                _ => own,
            };
            projects.insert(cwd, project);
        }
        Self(projects)
    }

    /// `None` if the run's folder was not recorded.
    pub fn folder(&self, run: &Summary) -> Option<&str> {
        self.0.get(run.cwd.as_deref()?).map(String::as_str)
    }

    pub fn name(&self, run: &Summary) -> Option<&str> {
        self.folder(run).map(name)
    }
}

fn name(folder: &str) -> &str {
    folder
        .rsplit(['/', '\\'])
        .find(|part| !part.is_empty())
        .unwrap_or(folder)
}

/// Where the repository is, if the folder is in a linked worktree that is still on this machine.
fn main_checkout(folder: &str) -> Option<String> {
    let folders = Path::new(folder).ancestors().filter(|it| it.is_absolute());
    let link = folders.map(|it| it.join(".git")).find(|it| it.exists())?;
    let text = std::fs::read_to_string(Some(&link).filter(|it| it.is_file())?).ok()?;
    let target = path::resolve(
        link.parent()?.to_str(),
        text.strip_prefix("gitdir:")?.trim(),
    );
    let (repository, _) = target
        .rsplit_once("/worktrees/")
        .filter(|(_, name)| !name.contains('/'))?;
    Some(
        repository
            .strip_suffix("/.git")
            .unwrap_or(repository)
            .to_owned(),
    )
}

/// By the places where people and agents usually keep worktrees, which are soon removed again.
fn home(folder: &str) -> Option<Home<'_>> {
    /// With the place of the repository's name below each.
    const POOLS: [(&str, usize); 3] = [
        ("/.codex/worktrees/", 1),
        ("/.cursor/worktrees/", 0),
        ("/conductor/workspaces/", 0),
    ];
    const BESIDE: [&str; 7] = [
        "/.claude/worktrees/",
        "/.gemini/worktrees/",
        "/.worktrees/",
        ".worktrees/",
        "__worktrees/",
        "_worktrees/",
        "-worktrees/",
    ];
    let pooled = POOLS.iter().find_map(|(mark, place)| {
        let (pool, rest) = folder.split_at(folder.find(mark)? + mark.len() - 1);
        let name = rest.split('/').nth(place + 1)?;
        Some(Home::Pool { pool, name })
    });
    let start = BESIDE.iter().filter_map(|mark| folder.find(mark)).min();
    pooled.or(start
        .filter(|&at| at > 0)
        .map(|at| Home::Folder(&folder[..at])))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn worktrees_are_known_by_where_they_are_kept() {
        let folders = [
            "/none/shop",
            "/none/shop/.worktrees/ada/cart",
            "/none/shop/.claude/worktrees/a1",
            "/none/shop.worktrees/cart",
            "/none/shop__worktrees/cart/web",
            "/none/.codex/worktrees/9f2e/shop",
            "/none/conductor/workspaces/shop/oslo",
        ];
        let others = [
            "/none/shop-two",
            "/none/worktrees/shop2",
            "/none/.codex/worktrees/77aa/blog",
        ];
        let Projects(projects) = Projects::of_folders(folders.into_iter().chain(others));
        assert_eq!(folders.map(|it| &projects[it]), ["/none/shop"; 7]);
        assert_eq!(
            others.map(|it| &projects[it]),
            [others[0], others[1], "/none/.codex/worktrees/blog"]
        );
    }

    #[test]
    fn one_that_is_still_here_names_its_repository() {
        let scratch = tempfile::tempdir().unwrap();
        let root = path::resolve(None, scratch.path().to_str().unwrap());
        let folder = format!("{root}/cart/web");
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(
            format!("{root}/cart/.git"),
            "gitdir: ../shop/.git/worktrees/cart\n",
        )
        .unwrap();
        assert_eq!(main_checkout(&folder), Some(format!("{root}/shop")));
    }
}

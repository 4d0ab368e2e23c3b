//! A run that ends on failing tests that had passed.

use super::{Case, Code, Finding, ending};
use crate::shell::CheckKind;

pub fn find(case: &Case<'_>) -> Vec<Finding> {
    let failure = ending::failure(case, CheckKind::Test);
    let broken = failure.filter(|failure| ending::last_pass(case, failure).is_some());
    Vec::from_iter(
        broken.map(|it| {
            ending::finding(case, Code::TestBroken, it).problem_if(ending::stands(case, it))
        }),
    )
}

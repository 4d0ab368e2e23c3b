//! A run that ends on failing tests that never passed.

use super::{Case, Code, Finding, ending};
use crate::shell::CheckKind;

pub fn find(case: &Case<'_>) -> Vec<Finding> {
    let failure = ending::failure(case, CheckKind::Test);
    let failing = failure.filter(|failure| ending::last_pass(case, failure).is_none());
    Vec::from_iter(failing.map(|it| {
        ending::finding(case, Code::TestsFailing, it).problem_if(ending::stands(case, it))
    }))
}

//! A run that ends on failing tests that never passed.

use anyhow::Result;

use super::{Case, Code, Finding, testing};

pub fn find(case: &Case<'_>) -> Result<Vec<Finding>> {
    Ok(Vec::from_iter(testing::failing(case, Code::TestsFailing)))
}
